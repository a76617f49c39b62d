// OpenSSL destroys and frees hundreds of locks at exit, after its last user has finished.
// PACKAGES: libcrypto
#include "common.h"

#include <openssl/evp.h>

static void *hash(void *text)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    REQUIRE(EVP_Digest(text, strlen(text), digest, NULL, EVP_sha256(), NULL));
    printf("%02x\n", digest[0]);
    return NULL;
}

static void seal_log(void) { pthread_join(start_thread(hash, "last entry"), NULL); }

int main(void)
{
    hash("first entry");
    atexit(seal_log);
}
