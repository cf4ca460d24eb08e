/* An adapter's vital product data: its serial number, and the mark of a management port. */
#include "sysfs.h"

typedef struct {
    unsigned char bytes[4096];
    size_t length;
} vpd;

static vpd read_vpd(const char *path)
{
    vpd data = {0};
    FILE *file = fopen(path, "rbe");
    if (file) {
        data.length = fread(data.bytes, 1, sizeof data.bytes, file);
        fclose(file);
    }
    return data;
}

/* Only some of the bridge's four functions carry the mark. */
bool rb_sysfs_manages_nvswitches(const char *device_path)
{
    static const char mark[] = "SMDL=SW_MNG";
    char function[PATH_MAX];
    if (!rb_pci_physical(function, device_path))
        return false;
    RB_AUTO_GLOB files = rb_sysfs_glob("%.*s?/vpd", (int)strlen(function) - 1, function);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        vpd data = read_vpd(files.gl_pathv[i]);
        if (memmem(data.bytes, data.length, mark, sizeof mark - 1))
            return true;
    }
    return false;
}

/*
 * A resource is a tag, two bytes of length, and its data. That of the read-only tag is keywords:
 * two letters, a byte of length, and the value.
 */
void rb_sysfs_serial(const char *device_path, rb_adapter_info *adapter)
{
    enum {
        LARGE = 0x80,
        READ_ONLY = 0x90,
        HEAD = 3
    };
    char function[PATH_MAX], path[PATH_MAX];
    if (!rb_pci_physical(function, device_path))
        return;
    RB_SET(path, "%s/vpd", function);
    vpd data = read_vpd(path);
    const unsigned char *bytes = data.bytes;
    size_t at = 0;
    while (at + HEAD <= data.length && bytes[at] & LARGE && bytes[at] != READ_ONLY)
        at += HEAD + (size_t)(bytes[at + 1] | bytes[at + 2] << 8);
    if (at + HEAD > data.length || bytes[at] != READ_ONLY)
        return;
    size_t end = RB_MIN(data.length, at + HEAD + (size_t)(bytes[at + 1] | bytes[at + 2] << 8));
    rb_label serial = {0};
    for (at += HEAD; at + HEAD <= end && at + HEAD + bytes[at + 2] <= end;
         at += HEAD + (size_t)bytes[at + 2])
        if (!memcmp(bytes + at, "SN", 2))
            RB_SET(serial.text, "%.*s", (int)bytes[at + 2], (const char *)bytes + at + HEAD);
    RB_SET(adapter->serial, "%s", rb_trim(serial.text)); /* it is padded with blanks */
}
