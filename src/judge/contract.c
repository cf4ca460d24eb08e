/* Reads and writes a contract's hosts, and the hardware that each must have. */
#include "contract.h"

#include <ctype.h>
#include <strings.h>

static const size_t MOST_SECTIONS = 1024;

const char *const rb_term_names[] = {"ports",    "link_rate",  "link_width", "mtu",
                                     "pcie_gen", "pcie_width", "firmware",   NULL};

static const struct {
    const char *examples;
    const char *words[8]; /* that may stand before or after the number */
    uint32_t most;
    bool power_of_two;
} forms[RB_TERMS] = {
    [RB_TERM_PORTS] = {"8", {"ports", "port"}, 1024},
    [RB_TERM_LINK_RATE] = {"400, 400 Gb/s or NDR",
                           {"Gbit/s", "Gb/sec", "Gb/s", "Gbps", "GbE", "Gb", "G"},
                           100000},
    [RB_TERM_LINK_WIDTH] = {"4 or 4x", {"x", "lanes"}, 12},
    [RB_TERM_MTU] = {"4096: the RDMA MTU, which an Ethernet MTU of 4200 or more gives",
                     {"bytes", "B"},
                     4096,
                     true},
    [RB_TERM_PCIE_GEN] = {"5 or Gen5", {"PCIe Gen", "PCIe", "Gen"}, 7},
    [RB_TERM_PCIE_WIDTH] = {"16 or x16", {"x", "lanes"}, 32, true},
};

static uint32_t find_term(const char *key)
{
    static const char *const others[][2] = {{"ports_a_host", "ports"},
                                            {"ports_per_host", "ports"},
                                            {"link_speed", "link_rate"},
                                            {"pcie_generation", "pcie_gen"}};
    for (size_t i = 0; i < RB_COUNT(others); i++)
        key = strcmp(key, others[i][0]) ? key : others[i][1];
    return rb_name_index(rb_term_names, key);
}

bool rb_is_contract_key(const char *key)
{
    return !strcmp(key, "hosts") || find_term(key) != RB_NONE;
}

void rb_list_contract_keys(rb_text *text)
{
    rb_text_add(text, ", hosts");
    for (size_t i = 0; i < RB_TERMS; i++)
        rb_text_add(text, ", %s", rb_term_names[i]);
}

static const char *skip_word(rb_term term, const char *text)
{
    for (const char *const *word = forms[term].words; *word; word++)
        if (!strncasecmp(text, *word, strlen(*word)))
            return text + strlen(*word) + strspn(text + strlen(*word), RB_BLANKS);
    return text;
}

static bool read_number(rb_term term, const char *text, double *value, rb_error *error)
{
    const char *key = rb_term_names[term], *digits = skip_word(term, text);
    char *end;
    *value = strtod(digits, &end);
    bool plain = end > digits && end <= digits + strspn(digits, RB_DIGITS ".");
    const char *unit = end + strspn(end, RB_BLANKS);
    if (term == RB_TERM_LINK_RATE && plain && !strncmp(unit, "GB", 2) && unit[2] != 'E' &&
        tolower((unsigned char)unit[2]) != 'i')
        return rb_fail(error, "%s: a capital B in \"%.60s\" means bytes: give Gb/s", key, text);
    if (term == RB_TERM_MTU && plain && !strcasecmp(unit++, "k"))
        *value *= 1024;
    else
        unit = skip_word(term, end + strspn(end, RB_BLANKS));
    uint32_t whole = plain && *value <= forms[term].most ? (uint32_t)*value : 0;
    if (*unit || !whole || (term != RB_TERM_LINK_RATE && whole != *value) ||
        (forms[term].power_of_two && whole & (whole - 1)) || (term == RB_TERM_MTU && whole < 256))
        return rb_fail(error, "%s: cannot use \"%.60s\": write the like of %s%s", key, text,
                       forms[term].examples,
                       strpbrk(text, " ,;\t") ? "; a remark needs a # before it" : "");
    return true;
}

bool rb_is_version(const char *text)
{
    const char *end = text;
    while (isalnum((unsigned char)*end) || (*end && strchr("._-", *end)))
        end++;
    return isdigit((unsigned char)*text) && !*end && !strcasestr(text, ".x") &&
           (size_t)(end - text) < sizeof((rb_adapter_info){0}).firmware;
}

static bool read_term(rb_term term, const char *text, rb_section *section, rb_error *error)
{
    if (term == RB_TERM_FIRMWARE) {
        const char *version = text + (strncmp(text, ">=", 2) ? 0 : 2);
        return rb_is_version(version + strspn(version, " ")) ||
               rb_fail(error,
                       "firmware: cannot use \"%.60s\": write one bare version, the like of "
                       "28.39.1002, "
                       "28.39 for all its builds, or >= 28.39",
                       text);
    }
    if (term != RB_TERM_LINK_RATE || !(rb_lane_gbit_s(text) > 0))
        return read_number(term, text, &section->least[term], error);
    section->least[term] = rb_lane_gbit_s(text);
    section->rate_of_a_lane = true;
    return true;
}

/* A spreadsheet may have given each host a cell. The caller frees the list. */
static char *read_hosts(const char *text, rb_strings *names, rb_error *error)
{
    rb_text list = {0};
    RB_AUTO char *copy = rb_strdup(text);
    char *rest = copy;
    for (const char *word; *(word = rb_next_word(&rest, RB_BLANKS ",;"));)
        rb_text_add(&list, "%s%s", list.length ? "," : "", word);
    bool good = list.length ? rb_hostlist_expand(list.data, names, error)
                            : rb_fail(error, "name them, as in node[01-64]");
    RB_EACH (char *const, name, names->items, good ? names->count : 0) {
        if (rb_is_contract_key(*name) || !strncmp(*name, "min_", 4) || !strncmp(*name, "max_", 4))
            good = rb_fail(error,
                           "\"%s\" is a key: put each key in a row of its own, with its value "
                           "beside it",
                           *name);
        else if (strchr(*name, ':') || strchr(*name, '*'))
            good = rb_fail(
                error, "\"%.60s\" is no host's name: list whole hosts, as in node[01-64]", *name);
    }
    if (good)
        return rb_text_take(&list);
    free(list.data);
    rb_fail(error, "hosts: %s", error->text);
    return NULL;
}

static bool set_hosts(rb_contract *contract, const char *value, rb_error *error)
{
    uint64_t count;
    if (contract->section_count)
        return rb_fail(error, "hosts must stand above the first heading");
    if (contract->hosts || contract->host_count)
        return rb_fail(error, "hosts is given twice: put them all on one line");
    if (isdigit((unsigned char)*value) && !value[strspn(value, RB_DIGITS RB_BLANKS ",.")] &&
        !strchr(value, '.')) {
        bool good = rb_parse_count(value, &count) && count && count <= RB_MOST_ENDPOINTS;
        contract->host_count = good ? (uint32_t)count : 0;
        return good ||
               rb_fail(error, "hosts: cannot use \"%.60s\": write the like of 64 or node[01-64]",
                       value);
    }
    rb_strings names = {0};
    contract->hosts = read_hosts(value, &names, error);
    rb_strings_free(&names);
    return contract->hosts;
}

bool rb_contract_set(rb_contract *contract, const char *key, const char *value, rb_error *error)
{
    if (!strcmp(key, "hosts"))
        return set_hosts(contract, value, error);
    rb_term term = (rb_term)find_term(key);
    rb_section *section =
        contract->section_count ? &contract->sections[contract->section_count - 1] : &contract->all;
    if (section->text[term])
        return rb_fail(error, "%s is given twice", rb_term_names[term]);
    if (!read_term(term, value, section, error))
        return false;
    section->text[term] = rb_strdup(value);
    return true;
}

bool rb_contract_open(rb_contract *contract, const char *hosts, rb_error *error)
{
    rb_strings names = {0};
    uint32_t index = contract->section_count;
    if (index == MOST_SECTIONS)
        return rb_fail(error, "more than the limit of %zu sections", MOST_SECTIONS);
    rb_section *section = RB_APPEND(contract->sections, contract->section_count);
    bool good = (section->hosts = read_hosts(hosts, &names, error));
    contract->listed += names.count;
    if (good && contract->listed > RB_MAX_NAMES)
        good = rb_fail(error, "the sections list more than the limit of %zu hosts", RB_MAX_NAMES);
    for (size_t i = 0; good && i < names.count; i++)
        if (rb_lookup_add_host(&contract->section_of, names.items[i], index) != index)
            good = rb_fail(error, "%s is in two sections: leave it out of one", names.items[i]);
    rb_strings_free(&names);
    return good;
}

bool rb_contract_close(const rb_contract *contract, rb_error *error)
{
    if (!contract->section_count)
        return true;
    const rb_section *last = &contract->sections[contract->section_count - 1];
    for (size_t i = 0; i < RB_TERMS; i++)
        if (last->text[i])
            return true;
    return rb_fail(error, "the section for %.100s ends here without a term of its own",
                   last->hosts);
}

static void write_terms(const rb_section *section, rb_text *text)
{
    for (size_t i = 0; i < RB_TERMS; i++)
        if (section->text[i])
            rb_text_add(text, "%s = %s\n", rb_term_names[i], section->text[i]);
}

void rb_contract_write(const rb_contract *contract, bool sections, rb_text *text)
{
    RB_EACH (const rb_section, section, contract->sections,
             sections ? contract->section_count : 0) {
        rb_text_add(text, "[hosts %s]\n", section->hosts);
        write_terms(section, text);
    }
    if (sections)
        return;
    if (contract->hosts)
        rb_text_add(text, "hosts = %s\n", contract->hosts);
    if (contract->host_count)
        rb_text_add(text, "hosts = %u\n", contract->host_count);
    write_terms(&contract->all, text);
}

static void free_section(rb_section *section)
{
    free(section->hosts);
    for (size_t i = 0; i < RB_TERMS; i++)
        free(section->text[i]);
}

void rb_contract_free(rb_contract *contract)
{
    RB_EACH (rb_section, section, contract->sections, contract->section_count)
        free_section(section);
    free_section(&contract->all);
    free(contract->sections);
    free(contract->hosts);
    rb_lookup_free(&contract->section_of);
}

const rb_section *rb_section_of(const rb_contract *contract, const rb_host *host)
{
    if (!contract->section_count)
        return NULL;
    uint32_t index = rb_lookup_find_host(&contract->section_of, host->name);
    if (index >= contract->section_count && *host->node_name)
        index = rb_lookup_find_host(&contract->section_of, host->node_name);
    return index < contract->section_count ? &contract->sections[index] : NULL;
}

const rb_section *rb_term_of(const rb_contract *contract, const rb_host *host, rb_term term)
{
    const rb_section *own = rb_section_of(contract, host);
    return own && own->text[term] ? own : contract->all.text[term] ? &contract->all : NULL;
}

rb_label rb_quote_term(const rb_section *section, rb_term term)
{
    return rb_label_of("\"%s = %.70s\"%s%.100s", rb_term_names[term], section->text[term],
                       section->hosts ? " for " : "", section->hosts ? section->hosts : "");
}

uint32_t rb_ports_due(const rb_contract *contract, const rb_host *host, uint32_t given,
                      rb_label *quote)
{
    const rb_section *section = rb_term_of(contract, host, RB_TERM_PORTS);
    *quote = (rb_label){""};
    if (!section || (given && !section->hosts))
        return given;
    *quote = rb_quote_term(section, RB_TERM_PORTS);
    return (uint32_t)section->least[RB_TERM_PORTS];
}

double rb_term_figure(const rb_cluster *cluster, const rb_port *port, rb_term term)
{
    const rb_adapter_info *adapter = rb_adapter_of(cluster, port);
    const double figures[RB_TERMS] = {[RB_TERM_LINK_RATE] = rb_nominal_gbit_s(&port->info),
                                      [RB_TERM_LINK_WIDTH] =
                                          port->info.software ? 0 : port->info.lanes,
                                      [RB_TERM_MTU] = port->info.mtu,
                                      [RB_TERM_PCIE_GEN] = rb_pcie_generation(adapter->pcie_gt_s),
                                      [RB_TERM_PCIE_WIDTH] = adapter->pcie_lanes};
    return figures[term];
}
