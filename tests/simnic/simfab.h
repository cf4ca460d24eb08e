/* simfab turns a fabric description into the shared state and the sysfs tree. */
#ifndef SIMNIC_SIMFAB_H
#define SIMNIC_SIMFAB_H

#include "fabric.h"

extern struct fabric *fabric;

/* simfab.c: ends the program, naming the line being read. */
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* values.c */
enum value_type {
    VALUE_INT,
    VALUE_COUNT,
    VALUE_BOOL,
    VALUE_TIME,
    VALUE_RATE,
    VALUE_SHARE,
    VALUE_TEXT,
    VALUE_CHOICE,
};

struct field {
    const char *key;
    enum value_type type;
    size_t offset, size;
    const char *choices; /* "word=number ..." */
};

#define FIELD(type, key, member, kind, choices)                                               \
    {                                                                                         \
        key, VALUE_##kind, offsetof(struct type, member), sizeof(((struct type *)0)->member), \
            choices                                                                           \
    }

#define GENERATIONS "1=1 2=2 3=3 4=4 5=5 6=6"
#define BRIDGE_KINDS "real=0 emulated=1 none=2"

struct setting {
    const char *key, *value;
};

uint64_t parse_count(const char *text);
int parse_choice(const char *text, const char *choices);
void copy_text(char *to, size_t size, const char *text);
bool set_field(void *object, const struct field *fields, size_t count, struct setting setting);
bool set_lane(int lane, struct setting setting);

/* describe.c */
int find_switch(const char *name);
void describe(char **words, int count);
void finish_description(void);

/* ports.c */
void port_init(struct port *port, const char *host, int unit);
void port_set(struct port *port, struct setting setting);
void port_finish(struct port *port);

/* adapters.c */
enum {
    PCI_FUNCTION_AT = 11 /* in 0000:10:00.0 */
};

bool adapter_set(struct port *port, struct setting setting);
void adapter_finish(struct port *port);

/* tree.c: folders are made as needed. */
struct folder {
    char path[1024];
};

struct folder folder_at(const char *format, ...) __attribute__((format(printf, 1, 2)));
void put(const struct folder *folder, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void put_bytes(const struct folder *folder, const char *name, const void *bytes, size_t size);
void put_link(const struct folder *folder, const char *name, const struct folder *target);

/* pci.c */
struct pci_place {
    const char *host, *pci;
    int bridges, pcie_switch;
    bool acs;
    struct pcie_link link, upstream;
};

void pci_write_link(const struct folder *function, struct pcie_link link);
void pci_write_errors(const struct folder *function);
/* Returns the folder that holds the function: a root port's, or that of a switch's lower port. */
struct folder pci_write_path(const struct pci_place *place);
void pci_list(const char *host, const char *pci, const struct folder *function);
/* Does both, and returns the function's own folder. */
struct folder pci_write_function(const struct pci_place *place);

/* gpus.c. Adds or changes the host's GPU at that address, or with NULL changes them all. */
void gpus_set(const char *host, const char *pci, const struct setting *settings, int count);
void gpus_write(void);

/* sysfs.c */
void sysfs_preset(const struct port *port, struct setting setting);
void sysfs_write(void);

#endif
