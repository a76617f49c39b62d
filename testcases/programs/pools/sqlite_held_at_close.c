// Whatever still holds a connection is named, by every way of opening and preparing.
// CASES: prepare prepare_v2 prepare_v3 prepare16 prepare16_v2 prepare16_v3 blob backup deferred
// PACKAGES: sqlite3
// EXPECT[prepare prepare_v2 prepare_v3]: error dangling-pool-entry "SELECT photo"
// EXPECT[prepare16 prepare16_v2 prepare16_v3]: error dangling-pool-entry "SELECT photo"
// EXPECT[blob]: error dangling-pool-entry "guest.photo"
// EXPECT[backup]: error dangling-pool-entry "backup"
// EXPECT[deferred]: warning dangling-pool-entry "SELECT photo"
#include "common.h"

#include <sqlite3.h>

#define QUERY "SELECT photo FROM guest"

static sqlite3 *guests, *archive;
static sqlite3_stmt *statement;
static sqlite3_blob *blob;
static sqlite3_backup *backup;

static NOINLINE int look_up(void) // ROLE: create "look_up"
{
    if (is_case("blob"))
        return sqlite3_blob_open(guests, "main", "guest", "photo", 1, 0, &blob);
    if (is_case("backup"))
        return !(backup = sqlite3_backup_init(archive, "main", guests, "main"));
    if (is_case("prepare"))
        return sqlite3_prepare(guests, QUERY, -1, &statement, NULL);
    if (is_case("prepare_v3"))
        return sqlite3_prepare_v3(guests, QUERY, -1, 0, &statement, NULL);
    if (is_case("prepare16"))
        return sqlite3_prepare16(guests, u"" QUERY, -1, &statement, NULL);
    if (is_case("prepare16_v2"))
        return sqlite3_prepare16_v2(guests, u"" QUERY, -1, &statement, NULL);
    if (is_case("prepare16_v3"))
        return sqlite3_prepare16_v3(guests, u"" QUERY, -1, 0, &statement, NULL);
    return sqlite3_prepare_v2(guests, QUERY, -1, &statement, NULL);
}

static NOINLINE void close_guests(void) // ROLE: destroy "close_guests"
{
    printf("%d\n", is_case("deferred") ? sqlite3_close_v2(guests) : sqlite3_close(guests));
}

int main(void)
{
    if (is_case("prepare16"))
        sqlite3_open16(u":memory:", &guests);
    else
        sqlite3_open_v2(":memory:", &guests, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_open(":memory:", &archive);
    REQUIRE(!sqlite3_exec(guests, "CREATE TABLE guest(photo); INSERT INTO guest VALUES (x'00')",
                          NULL, NULL, NULL));
    sqlite3_stmt *other;
    sqlite3_prepare_v2(guests, "SELECT 1", -1, &other, NULL); // NOT-ROLE: create
    REQUIRE(look_up() == SQLITE_OK);
    sqlite3_finalize(other);
    if (FIXED) {
        sqlite3_finalize(statement);
        sqlite3_blob_close(blob);
        sqlite3_backup_finish(backup);
    }
    close_guests();
    if (FIXED)
        sqlite3_close(archive);
}
