/* The SHA-256 of a result's file, by which a signed report names it. */
#include "rdmabench/result.h"

#include <nettle/sha2.h>
#include <sys/stat.h>

uint64_t rb_file_stamp(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return 0;
    const uint64_t parts[] = {status.st_ino, (uint64_t)status.st_size,
                              (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    uint64_t stamp = 0;
    RB_EACH (const uint64_t, part, parts, RB_COUNT(parts))
        stamp = rb_random(&(uint64_t){stamp ^ *part});
    return stamp | 1;
}

rb_label rb_result_checksum(const rb_result *result)
{
    FILE *file = result->file_stamp ? fopen(result->file, "re") : NULL;
    rb_label digits = {""};
    if (!file)
        return digits;
    struct sha256_ctx sum;
    uint8_t block[1 << 16];
    sha256_init(&sum);
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, file));)
        sha256_update(&sum, bytes, block);
    sha256_digest(&sum, SHA256_DIGEST_SIZE, block);
    bool same = !ferror(file) && rb_file_stamp(fileno(file)) == result->file_stamp;
    for (size_t i = 0; same && i < SHA256_DIGEST_SIZE; i++)
        rb_format(digits.text + 2 * i, 3, "%02x", block[i]);
    fclose(file);
    return digits;
}
