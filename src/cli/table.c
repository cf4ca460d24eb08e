/* The options, a row each. */
#include "options.h"

#define AT(member) offsetof(rb_options, member)
#define ASK(member) AT(tests.options.member)

const char *const rb_command_names[] = {"", "devices", "report", "compare", "check", NULL};

const char *const rb_group_titles[] = {"Tests",
                                       "Queues",
                                       "Path",
                                       "Ports and placement",
                                       "Patterns",
                                       "The run",
                                       "Verdict",
                                       "Outputs",
                                       "Accepted from perftest, and not needed",
                                       "About",
                                       NULL};

static const char *const atomics[] = {"FETCH_AND_ADD", "CMP_AND_SWAP", NULL};
static const char *const rails[] = {"all", "within", NULL};

/* clang-format off */
const rb_option rb_option_table[] = {
    {RB_TEST_GROUP, 's', "size", "SIZES", RB_SIZE_LIST, AT(tests.sizes),
     .help = "message sizes: 64k, a list 8,4k,1M, or a range that doubles, 2:1M (default: 2 for "
     "latency, 64k for bandwidth and ping, 8 for atomics, at most the MTU on UD; the acceptance "
     "run fills the port)"},
    {RB_TEST_GROUP, 'a', "all", NULL, RB_FLAG, AT(tests.all_sizes),
     .help = "every power of two from 2 bytes to 8 MiB, or to the most that the transport carries"},
    {RB_TEST_GROUP, 'n', "iters", "N", RB_BIG_NUMBER, ASK(iterations),
     .help = "samples or messages a pair (default: as many as fit a short time; latency stops "
     "once its median is known to 1%)", .least = 1, .most = (uint64_t)1 << 48},
    {RB_TEST_GROUP, 'D', "duration", "TIME", RB_TIME, ASK(duration_s),
     .help = "time a pair, such as 50ms; a bare number is seconds"},
    {RB_TEST_GROUP, 'b', "bidirectional", NULL, RB_FLAG, ASK(bidirectional),
     .help = "stream both ways at once, and report each"},
    {RB_TEST_GROUP, 'c', "connection", "TYPE", RB_CHOICE, ASK(transport),
     .help = "the transport (default: RC)", .choices = rb_transport_names},
    {RB_TEST_GROUP, 'A', "atomic_type", "TYPE", RB_CHOICE, ASK(compare_and_swap),
     .help = "the atomic operation (default: FETCH_AND_ADD)", .choices = atomics},
    {RB_TEST_GROUP, 0, "write_with_imm", NULL, RB_FLAG, ASK(with_immediate),
     .help = "write with immediate data"},
    {RB_TEST_GROUP, 0, "verify", NULL, RB_FLAG, ASK(verify),
     .help = "compare every payload; messages then go in bursts, so rates read lower"},
    {RB_TEST_GROUP, 'H', "report-histogram", NULL, RB_FLAG, ASK(histogram),
     .help = "print a histogram of each latency test"},

    {RB_QUEUE_GROUP, 'e', "events", NULL, RB_FLAG, ASK(events),
     .help = "sleep on completion events instead of polling"},
    {RB_QUEUE_GROUP, 'q', "qp", "N", RB_COUNT_LIST, AT(tests.qps),
     .help = "queue pairs a stream: 4, a list 1,4,16, or a range that doubles, 1:64 (default: 1; on hardware, 4 in the acceptance run "
     "without -s or -a)",
     .least = 1, .most = RB_MAX_QPS},
    {RB_QUEUE_GROUP, 't', "tx-depth", "N", RB_NUMBER, ASK(tx_depth),
     .help = "messages in flight on each (default: 128; on RC, fewer where that is over "
     "16 MiB or 50 ms of the link)",
     .least = 1, .most = 1 << 24},
    {RB_QUEUE_GROUP, 'r', "rx-depth", "N", RB_NUMBER, ASK(rx_depth),
     .help = "receives kept posted (default: 512 for a stream that uses them, else 64)",
     .least = 16, .most = 1 << 24},
    {RB_QUEUE_GROUP, 'l', "post_list", "N", RB_NUMBER, ASK(post_list),
     .help = "requests posted in one call (default: up to 32, by size)", .least = 1, .most = 4096},
    {RB_QUEUE_GROUP, 'Q', "cq-mod", "N", RB_NUMBER, ASK(signal_every),
     .help = "requests for each completion (default: up to 32, by size)", .least = 1, .most = 4096},
    {RB_QUEUE_GROUP, 'I', "inline_size", "BYTES", RB_NUMBER, ASK(inline_size),
     .help = "largest message sent inline (default: 256 for latency and 64 for bandwidth, if the "
     "device grants it)", .most = 65536},
    {RB_QUEUE_GROUP, 'o', "outs", "N", RB_NUMBER, ASK(reads),
     .help = "reads and atomics in flight (default: the device's most, up to 128)",
     .least = 1, .most = 255},
    {RB_QUEUE_GROUP, 0, "use_srq", NULL, RB_FLAG, ASK(srq),
     .help = "receive through a shared receive queue"},
    {RB_QUEUE_GROUP, 0, "use_hugepages", NULL, RB_FLAG, AT(workers.memory.huge_pages),
     .help = "take buffers from the reserved huge pages (default: transparent ones for "
     "buffers of 1 MiB or more)"},
    {RB_QUEUE_GROUP, 0, "disable_pcie_relaxed", NULL, RB_FLAG, AT(workers.memory.strict_ordering),
     .help = "do not register streams' buffers with relaxed ordering"},
    {RB_QUEUE_GROUP, 0, "use_old_post_send", NULL, RB_FLAG, ASK(old_post),
     .help = "use ibv_post_send and ibv_poll_cq only"},

    {RB_PATH_GROUP, 'R', "rdma_cm", NULL, RB_FLAG, ASK(use_cm),
     .help = "connect by rdma_cm, as iWARP always does"},
    {RB_PATH_GROUP, 'm', "mtu", "BYTES", RB_NUMBER, ASK(mtu),
     .help = "path MTU (default: the smaller of the two ports')", .least = 256, .most = 4096},
    {RB_PATH_GROUP, 'u', "qp-timeout", "N", RB_NUMBER, ASK(qp_timeout),
     .help = "retransmit after 4.096 us x 2^N (default: 14; 18 where flows of software "
     "devices contend)", .most = 31},
    {RB_PATH_GROUP, 'S', "sl", "N", RB_NUMBER, ASK(service_level),
     .help = "service level (default: 0)", .most = 15},
    {RB_PATH_GROUP, 0, "tclass", "N", RB_NUMBER, ASK(traffic_class),
     .help = "traffic class (default: on RoCE, the host's lossless class if it has one; else 0)", .most = 255},
    {RB_PATH_GROUP, 'T', "tos", "N", RB_NUMBER, ASK(tos),
     .help = "type of service: rdma_cm's name for the traffic class", .most = 255},
    {RB_PATH_GROUP, 0, "pkey", "KEY", RB_NUMBER, AT(workers.choice.pkey),
     .help = "partition, by value, such as 0x8001 (default: one that the two ports share)",
     .least = 1, .most = 0xffff},

    {RB_PORT_GROUP, 'd', "ib-dev", "DEVICES", RB_WORD, AT(workers.devices),
     .help = "the devices to test, such as mlx5_0,mlx5_1:2 (default: the kind and model with "
     "the most capacity that reaches other hosts)"},
    {RB_PORT_GROUP, 'i', "ib-port", "N", RB_NUMBER, AT(workers.port),
     .help = "only this port of each device", .least = 1, .most = 255},
    {RB_PORT_GROUP, 'x', "gid-index", "N", RB_NUMBER, AT(workers.choice.gid_index),
     .help = "slot of the GID table (default: the best kind that both ends have)", .most = 255},
    {RB_PORT_GROUP, 0, "pkey_index", "N", RB_NUMBER, AT(workers.choice.pkey_index),
     .help = "partition, by its slot", .most = 0xffff},
    {RB_PORT_GROUP, 0, "numa-node", "N", RB_NUMBER, AT(workers.numa_node),
     .help = "put ranks and buffers on this node (default: the port's)", .most = 4095},
    {RB_PORT_GROUP, 0, "keep-binding", NULL, RB_FLAG, AT(workers.keep_binding),
     .help = "stay on the CPUs that the launcher chose"},
    {RB_PORT_GROUP, 0, "use_cuda", "[N]", RB_GPU_NUMBER, AT(workers.memory.gpu),
     .help = "test the memory of NVIDIA GPU N, or with no number of the one nearest to each port; "
     "where no test is named, host memory too", .most = RB_MAX_GPUS - 1},
    {RB_PORT_GROUP, 0, "use_cuda_bus_id", "ADDRESS", RB_WORD, AT(workers.memory.gpu_address),
     .help = "the same, by the GPU's PCI address"},
    {RB_PORT_GROUP, 0, "use_rocm", "[N]", RB_GPU_NUMBER, AT(workers.memory.gpu),
     .help = "the same for AMD GPUs", .most = RB_MAX_GPUS - 1},
    {RB_PORT_GROUP, 0, "use_cuda_dmabuf", NULL, RB_FLAG, AT(workers.memory.dmabuf),
     .help = "register it by dma-buf only (default: the first that works of data direct, dma-buf "
     "and peer memory)"},
    {RB_PORT_GROUP, 0, "use_rocm_dmabuf", NULL, RB_FLAG, AT(workers.memory.dmabuf),
     .help = "the same"},
    {RB_PORT_GROUP, 0, "use_cuda_pcie_mapping", NULL, RB_FLAG, AT(workers.memory.by_pcie),
     .help = "the same, and over PCIe where the GPU also has a link of its own to the processor"},
    {RB_PORT_GROUP, 0, "use_data_direct", NULL, RB_FLAG, AT(workers.memory.data_direct),
     .help = "register it by data direct only"},

    {RB_PATTERN_GROUP, 0, "pattern", "NAME", RB_CHOICE, AT(tests.pattern),
     .help = "which pairs meet (default: all-pairs)", .choices = rb_pattern_names},
    {RB_PATTERN_GROUP, 0, "pairs", "FILE", RB_FILE, AT(pairs),
     .help = "measure the pairs listed there"},
    {RB_PATTERN_GROUP, 0, "recheck", "RESULT", RB_FILE, AT(recheck),
     .help = "measure what that result failed, warned of or left out, with its tests and limits, and load those hosts"},
    {RB_PATTERN_GROUP, 0, "rails", "WHICH", RB_CHOICE, AT(rails),
     .help = "pair ports of any rails that reach each other, or only within a rail (default: all); in a check, 'all' demands that they do",
     .choices = rails},
    {RB_PATTERN_GROUP, 0, "rounds", "N", RB_NUMBER, AT(plan.rounds),
     .help = "of quick, bisection and loaded-latency (default: 6), and of all-to-all (default: 1)", .least = 1, .most = 10000},
    {RB_PATTERN_GROUP, 0, "seed", "N", RB_BIG_NUMBER, AT(plan.seed),
     .help = "of their random choices (default: 0)", .most = UINT64_MAX},
    {RB_PATTERN_GROUP, 0, "root", "RANK", RB_WORD, AT(root),
     .help = "the one in one-to-all, and incast's target: a rank, HOST or HOST:DEVICE (default: 0)"},
    {RB_PATTERN_GROUP, 0, "fan-in", "N", RB_NUMBER, AT(plan.fan_in),
     .help = "incast's senders at a time (default: 16)", .least = 1, .most = RB_MAX_FAN_IN},
    {RB_PATTERN_GROUP, 0, "peers", "N", RB_NUMBER, AT(plan.peers),
     .help = "of each port in all-to-all, at once (default: 16)", .least = 1, .most = RB_MAX_FAN_IN},
    {RB_PATTERN_GROUP, 0, "no-load", NULL, RB_FLAG, AT(tests.no_load),
     .help = "leave out the acceptance run's last phases: all of a host's ports at once, and incast"},
    {RB_PATTERN_GROUP, 0, "concurrency", "N", RB_NUMBER, AT(plan.concurrency),
     .help = "most pairs at once (default: all that have cores)",
     .least = 1, .most = RB_MOST_ENDPOINTS},
    {RB_PATTERN_GROUP, 0, "soak", "TIME", RB_TIME, AT(passes.soak_s),
     .help = "repeat the plan, with a data check, for this long"},

    {RB_RUN_GROUP, 0, "timeout", "TIME", RB_TIME, AT(timeouts.timeout_s),
     .help = "a pair fails when nothing arrives for this long (default: 5s)"},
    {RB_RUN_GROUP, 0, "stall-timeout", "TIME", RB_TIME, AT(timeouts.stall_s),
     .help = "the run ends when a rank is silent over MPI for this long (default: 30s, and at "
     "least three times --timeout)"},
    {RB_RUN_GROUP, 0, "tree-width", "N", RB_NUMBER, AT(workers.tree_width),
     .help = "ranks that talk directly over MPI; more relay for each other (default: 64, or 16 in a larger job)", .least = 2, .most = 256},
    {RB_RUN_GROUP, 0, "no-retest", NULL, RB_FLAG, AT(passes.no_retest),
     .help = "do not measure suspects again"},
    {RB_RUN_GROUP, 0, "retest-budget", "TIME", RB_TIME, AT(passes.retest_budget_s),
     .help = "most time for retests (default: a quarter of the sweep's, and at least 60s, or "
     "180s on software devices)"},
    {RB_RUN_GROUP, 0, "dry-run", NULL, RB_FLAG, AT(dry_run),
     .help = "print the plan and its estimated time, and send nothing"},
    {RB_RUN_GROUP, 0, "resume", "RESULT", RB_FILE, AT(resume),
     .help = "measure what that file lacks and append it; give the same tests and options again"},
    {RB_RUN_GROUP, 0, "save", "FILE", RB_FILE, AT(save),
     .help = "the result file (default, with --soak or where no test is named: "
     "rdmabench-DATE-TIME.jsonl)"},
    {RB_RUN_GROUP, 0, "force", NULL, RB_FLAG, AT(force),
     .help = "let --save replace a file"},

    {RB_VERDICT_GROUP, 0, "expect-hosts", "LIST", RB_WORD, AT(expected_hosts),
     .help = "fail if one of these hosts, such as node[01-64], is not in the job"},
    {RB_VERDICT_GROUP, 0, "expect-ports", "N", RB_NUMBER, AT(expected_ports),
     .help = "fail hosts with fewer active ports in the fabric under test",
     .least = 1, .most = RB_MAX_PORTS},
    {RB_VERDICT_GROUP, 0, "min-bw", "RATE", RB_WORD, AT(min_bw),
     .help = "fail below this many Gb/s, or this share of the expected rate, such as 90% "
     "(default: 93% or 85%, for streams that fill the port)"},
    {RB_VERDICT_GROUP, 0, "max-lat", "TIME", RB_WORD, AT(max_lat),
     .help = "fail above this median latency; a bare number is microseconds"},
    {RB_VERDICT_GROUP, 0, "max-p99", "TIME", RB_WORD, AT(max_p99),
     .help = "fail above this 99th percentile"},
    {RB_VERDICT_GROUP, 0, "limits", "FILE", RB_FILE, AT(inputs[RB_LIMITS_INPUT]),
     .help = "the contract: its hosts, their hardware, and limits by test and size"},
    {RB_VERDICT_GROUP, 0, "baseline", "RESULT", RB_FILE, AT(inputs[RB_BASELINE_INPUT]),
     .help = "fail ports that have fallen behind that run"},
    {RB_VERDICT_GROUP, 0, "topology", "FILE", RB_FILE, AT(inputs[RB_TOPOLOGY_INPUT]),
     .help = "ibnetdiscover's output, Slurm's topology.conf or topology.yaml, or 'live' to ask the subnet"},
    {RB_VERDICT_GROUP, 0, "routes", "FILE", RB_FILE, AT(inputs[RB_ROUTES_INPUT]),
     .help = "the switches' forwarding tables, from dump_fts or ibroute; a finding then names its cable"},

    {RB_OUTPUT_GROUP, 0, "csv", "FILE", RB_FILE, AT(outputs[RB_CSV]),
     .help = "a row a measurement; - as any FILE is stdout"},
    {RB_OUTPUT_GROUP, 0, "json", "FILE", RB_FILE, AT(outputs[RB_JSON]),
     .help = "the verdict, the findings and the ports"},
    {RB_OUTPUT_GROUP, 0, "html", "FILE", RB_FILE, AT(outputs[RB_HTML]),
     .help = "one self-contained page"},
    {RB_OUTPUT_GROUP, 0, "junit", "FILE", RB_FILE, AT(outputs[RB_JUNIT]),
     .help = "JUnit XML, for CI"},
    {RB_OUTPUT_GROUP, 0, "prometheus", "FILE", RB_FILE, AT(outputs[RB_PROMETHEUS]),
     .help = "a series a port, for the node exporter's textfile collector"},
    {RB_OUTPUT_GROUP, 0, "drain-list", "FILE", RB_FILE, AT(outputs[RB_DRAIN_LIST]),
     .help = "the failed hosts, as scontrol takes them"},
    {RB_OUTPUT_GROUP, 0, "matrix", "FILE", RB_FILE, AT(outputs[RB_MATRIX]),
     .help = "a square CSV grid for a spreadsheet; with several tests, m.csv becomes m.write_lat.csv and so on"},
    {RB_OUTPUT_GROUP, 0, "write-contract", "FILE", RB_FILE, AT(outputs[RB_CONTRACT]),
     .help = "with devices or report: a first file for --limits, from what the hosts have"},
    {RB_OUTPUT_GROUP, 0, "title", "TEXT", RB_WORD, AT(title),
     .help = "the heading of the page and the text"},
    {RB_OUTPUT_GROUP, 0, "note", "TEXT", RB_LINES, AT(notes),
     .help = "a paragraph under the verdict; it may be repeated"},
    {RB_OUTPUT_GROUP, 0, "verbose", NULL, RB_FLAG, AT(verbose),
     .help = "print every matrix, table and limit of an acceptance run"},
    {RB_OUTPUT_GROUP, 0, "quiet", NULL, RB_FLAG, AT(quiet),
     .help = "print only the findings and the verdict"},

    {RB_HABIT_GROUP, 'F', "CPU-freq", NULL, RB_FLAG, AT(ignored),
     .help = "no figure depends on the CPU's frequency"},
    {RB_HABIT_GROUP, 'N', "noPeak", NULL, RB_FLAG, AT(ignored),
     .help = "no peak is reported"},
    {RB_HABIT_GROUP, 0, "report_gbits", NULL, RB_FLAG, AT(ignored),
     .help = "rates are always in Gb/s"},
    {RB_HABIT_GROUP, 'p', "port", "N", RB_WORD, AT(ignored_value),
     .help = "MPI carries what perftest sends over TCP"},
    {RB_HABIT_GROUP, 'z', "comm_rdma_cm", NULL, RB_FLAG, AT(ignored),
     .help = "the same"},
    {RB_HABIT_GROUP, 0, "ipv6-addr", NULL, RB_FLAG, AT(ignored),
     .help = "the same"},
    {RB_HABIT_GROUP, 0, "bind_source_ip", "ADDRESS", RB_WORD, AT(ignored_value),
     .help = "the same"},
    {RB_HABIT_GROUP, 0, "dont_xchg_versions", NULL, RB_FLAG, AT(ignored),
     .help = "the same"},
    {RB_HABIT_GROUP, 0, "perform_warm_up", NULL, RB_FLAG, AT(ignored),
     .help = "every measurement warms up"},
    {RB_HABIT_GROUP, 'f', "margin", "TIME", RB_WORD, AT(ignored_value),
     .help = "the same"},
    {RB_HABIT_GROUP, 0, "reversed", NULL, RB_FLAG, AT(ignored),
     .help = "both directions are measured"},
    {RB_HABIT_GROUP, 0, "report-both", NULL, RB_FLAG, AT(ignored),
     .help = "each direction is reported by itself"},
    {RB_HABIT_GROUP, 0, "report-per-port", NULL, RB_FLAG, AT(ignored),
     .help = "each port is reported by itself"},
    {RB_HABIT_GROUP, 'W', "report-counters", "NAMES", RB_WORD, AT(ignored_value),
     .help = "the counters of errors and congestion are always read"},
    {RB_HABIT_GROUP, 0, "force-link", "TYPE", RB_WORD, AT(ignored_value),
     .help = "the link layer is read from the port"},
    {RB_HABIT_GROUP, 0, "cqe_poll", "N", RB_WORD, AT(ignored_value),
     .help = "completions are polled in batches of a fixed size"},
    {RB_HABIT_GROUP, 0, "disable_dynamic_polling", NULL, RB_FLAG, AT(ignored),
     .help = "the same"},
    {RB_HABIT_GROUP, 0, "no_lock", NULL, RB_FLAG, AT(ignored),
     .help = "one thread has each queue, so no lock is ever waited for"},
    {RB_HABIT_GROUP, 0, "wait_destroy", "TIME", RB_WORD, AT(ignored_value),
     .help = "queues are destroyed once their traffic has arrived"},

    {RB_ABOUT_GROUP, 'h', "help", NULL, RB_FLAG, AT(help), .help = "print the help"},
    {RB_ABOUT_GROUP, 'V', "version", NULL, RB_FLAG, AT(version), .help = "print the version"},
    {0},
};
/* clang-format on */

_Static_assert(RB_COUNT(rb_option_table) <= RB_MAX_OPTIONS, "raise RB_MAX_OPTIONS");

bool rb_same_option_name(const char *name, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!name[i] || (name[i] != text[i] && !(strchr("-_", name[i]) && strchr("-_", text[i]))))
            return false;
    return !name[length];
}

const rb_option *rb_option_find(const char *name, size_t length)
{
    for (const rb_option *option = rb_option_table; option->name; option++)
        if (rb_same_option_name(option->name, name, length))
            return option;
    return NULL;
}
