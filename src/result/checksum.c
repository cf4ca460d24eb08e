/* The SHA-256 of a result's file, by which a signed report names it. */
#include "rdmabench/result.h"

#include <nettle/sha2.h>
#include <sys/stat.h>

rb_label rb_result_checksum(const rb_result *result)
{
    struct stat status;
    const char *path = result->file;
    bool regular =
        path && strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
    FILE *file = regular ? fopen(path, "re") : NULL;
    rb_label digits = {""};
    if (!file)
        return digits;
    struct sha256_ctx sum;
    uint8_t block[1 << 16];
    sha256_init(&sum);
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, file));)
        sha256_update(&sum, bytes, block);
    sha256_digest(&sum, SHA256_DIGEST_SIZE, block);
    for (size_t i = 0; !ferror(file) && i < SHA256_DIGEST_SIZE; i++)
        rb_format(digits.text + 2 * i, 3, "%02x", block[i]);
    fclose(file);
    return digits;
}
