/* The list of loaded images, copied from dyld's so that reading it takes no lock.
 *
 * A module's bias is the address of its header. An image in the shared cache has its data far from
 * its code, among other images' data, so only its code counts as part of it. */
#include "preload/platform/darwin/darwin.h"
#include "preload/platform/darwin/exports.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <string.h>

enum { MOST_IMAGES = 4096 };

/* dyld's callbacks write these one at a time, and set `module.end` last. */
static struct loaded_image {
    struct loaded_module module;
    uintptr_t slide;
    const uint8_t *exports;
    bool came_late;
} images[MOST_IMAGES];
static size_t image_count;
static void (*on_arrival)(uintptr_t), (*on_leaving)(uintptr_t);
/* From macOS 13 on. */
static const struct mach_header *(*header_of_handle)(void *handle);

static const struct mach_header_64 *header_of(const struct loaded_module *module)
{
    return (const struct mach_header_64 *)module->bias;
}

static const struct loaded_image *image_of(const struct loaded_module *module)
{
    return module->handle;
}

/* The next load command of that type after `previous`, or the first if that is null. */
static const void *next_command(const struct loaded_module *module, uint32_t type,
                                const void *previous)
{
    const char *first = (const char *)(header_of(module) + 1);
    const char *at = previous ? previous : first;
    while (at < first + header_of(module)->sizeofcmds) {
        const struct load_command *command = (const struct load_command *)at;
        if (command->cmd == type && at != previous)
            return command;
        at += command->cmdsize;
    }
    return NULL;
}

#define FOR_EACH_SEGMENT(segment, module)                 \
    for (const struct segment_command_64 *segment = NULL; \
         (segment = next_command(module, LC_SEGMENT_64, segment));)

static bool is_in_shared_cache(const struct loaded_module *module)
{
    return header_of(module)->flags & MH_DYLIB_IN_CACHE;
}

static const uint8_t *find_exports(const struct loaded_image *image)
{
    const struct linkedit_data_command *trie =
        next_command(&image->module, LC_DYLD_EXPORTS_TRIE, NULL);
    const struct dyld_info_command *info = next_command(&image->module, LC_DYLD_INFO_ONLY, NULL);
    uint32_t offset = trie && trie->datasize ? trie->dataoff : 0;
    if (info && info->export_size)
        offset = info->export_off;
    FOR_EACH_SEGMENT(segment, &image->module)
    if (offset && strcmp(segment->segname, SEG_LINKEDIT) == 0)
        return (const uint8_t *)(image->slide + segment->vmaddr + offset - segment->fileoff);
    return NULL;
}

static uintptr_t find_end(const struct loaded_image *image)
{
    uintptr_t end = 0;
    FOR_EACH_SEGMENT(segment, &image->module)
    if (!is_in_shared_cache(&image->module) || strcmp(segment->segname, SEG_TEXT) == 0)
        end = image->slide + segment->vmaddr + segment->vmsize; /* they come in order */
    return end;
}

static void add_image(const struct mach_header *header, intptr_t slide)
{
    size_t index = 0;
    while (index < image_count && images[index].module.end)
        index++;
    Dl_info about;
    if (index == MOST_IMAGES || !dladdr(header, &about))
        return;
    struct loaded_image *image = &images[index];
    *image = (struct loaded_image){
        .module = {.handle = image,
                   .name = about.dli_fname,
                   .bias = (uintptr_t)header,
                   .start = (uintptr_t)header,
                   .is_program = header->filetype == MH_EXECUTE},
        .slide = (uintptr_t)slide,
        .came_late = on_arrival,
    };
    image->exports = find_exports(image);
    STORE(image->module.end, find_end(image));
    STORE(image_count, image_count + (index == image_count));
    if (on_arrival)
        on_arrival((uintptr_t)header);
}

static void remove_image(const struct mach_header *header, intptr_t slide)
{
    (void)slide;
    on_leaving((uintptr_t)header);
    for (size_t i = 0; i < image_count; i++)
        if (images[i].module.start == (uintptr_t)header)
            STORE(images[i].module.end, 0);
}

void darwin_watch_images(void (*arrived)(uintptr_t), void (*leaving)(uintptr_t))
{
    header_of_handle = dlsym(RTLD_DEFAULT, "_dyld_get_dlopen_image_header");
    if (!header_of_handle)
        dlerror(); /* or the program would find it there */
    _dyld_register_func_for_add_image(add_image);
    on_arrival = arrived;
    on_leaving = leaving;
    _dyld_register_func_for_remove_image(remove_image);
}

bool platform_find_module(uintptr_t address, struct loaded_module *module)
{
    for (size_t i = 0, count = LOAD(image_count); i < count; i++) {
        if (address < LOAD(images[i].module.end) && address >= images[i].module.start) {
            *module = images[i].module;
            return true;
        }
    }
    return false;
}

bool platform_module_of_handle(void *handle, struct loaded_module *module)
{
    return header_of_handle && platform_find_module((uintptr_t)header_of_handle(handle), module);
}

void platform_each_module(void (*visit)(const struct loaded_module *, void *), void *context)
{
    for (size_t i = 0; i < LOAD(image_count); i++)
        if (LOAD(images[i].module.end))
            visit(&images[i].module, context);
}

bool platform_may_unload(const struct loaded_module *module)
{
    return image_of(module)->came_late;
}

size_t platform_build_id(const struct loaded_module *module, uint8_t id[RECORD_MAX_BUILD_ID])
{
    const struct uuid_command *command = next_command(module, LC_UUID, NULL);
    if (!command)
        return 0;
    memcpy(id, command->uuid, sizeof command->uuid);
    return sizeof command->uuid;
}

void platform_add_module_path(const struct loaded_module *module, struct text *path)
{
    if (module->name[0] != '/' && platform_add_working_directory(path))
        text_add(path, "/");
    text_add(path, module->name);
}

void platform_each_writable_range(const struct loaded_module *module,
                                  void (*visit)(uintptr_t start, uintptr_t end))
{
    FOR_EACH_SEGMENT(segment, module)
    {
        uintptr_t start = image_of(module)->slide + segment->vmaddr;
        if (segment->initprot & VM_PROT_WRITE && !is_in_shared_cache(module))
            visit(start, start + segment->vmsize);
    }
}

const void *darwin_section(const struct loaded_module *module, const char *name)
{
    FOR_EACH_SEGMENT(segment, module)
    {
        const struct section_64 *sections = (const struct section_64 *)(segment + 1);
        for (uint32_t i = 0; i < segment->nsects; i++)
            if (strncmp(sections[i].sectname, name, sizeof sections[i].sectname) == 0)
                return (const void *)(image_of(module)->slide + sections[i].addr);
    }
    return NULL;
}

void *platform_module_symbol(const struct loaded_module *module, const char *name)
{
    const uint8_t *exports = image_of(module)->exports;
    uint64_t offset = exports ? darwin_find_export(exports, name) : 0;
    return offset ? (void *)(module->bias + offset) : NULL;
}

void *platform_any_symbol(const char *name)
{
    void *address = NULL;
    for (size_t i = 0; i < LOAD(image_count) && !address; i++)
        if (LOAD(images[i].module.end))
            address = platform_module_symbol(&images[i].module, name);
    return address;
}
