/* perftest's options that rdmabench does not have, each with what to do instead. */
#include "options.h"

#define USE_PERFTEST "; perftest still measures that"

/* Long names, and letters after a dash, separated by blanks. The accepted ones are in table.c. */
static const struct {
    const char *names, *advice;
} refused[] = {
    {"out_json out_json_file", "use --json FILE for the verdict and summaries, or --csv FILE for "
                               "every figure; the fields are other than perftest's"},
    {"output", "use --csv - and take the column gbit_s, mmsg_s or median_us, or --quiet for only "
               "the verdict"},
    {"run_infinitely",
     "use --soak TIME, such as --soak 8h, with -D for the time of each measurement"},
    {"limit_bw -w", "use --min-bw, which takes Gb/s or a share such as 90%"},
    {"limit_msgrate -y", "use --min-bw with the rate that those messages carry, in Gb/s"},
    {"report-histogrm report-unsorted -U", "use -H for a histogram; single samples are not kept"},
    {"report-cycles -C", "times are always in microseconds; leave it out"},
    {"cpu_util", "a rank polls, and so keeps its core busy unless -e is given; measure that with "
                 "time or pidstat"},
    {"data_validation data_validation_debug payload_file_path",
     "use --verify, which compares every payload"},
    {"dualport -O", "name no test, which drives every port, or start a rank for each port"},
    {"pin_cores", "bind the ranks with the launcher, and add --keep-binding"},
    {"disable_numa", "use --keep-binding, or --numa-node N"},
    {"ipv6", "the GID is chosen for each pair; to force an IPv6 one, give its slot with -x"},
    {"dlid", "the ranks tell each other their LIDs; choose the ports with -d or --pairs"},
    {"retry_count", "the retry count is fixed; use -u for the time between retries, and --timeout"},
    {"flow_label",
     "each queue pair gets a flow label of its own; use -q to spread a stream over several"},
    {"hop_limit -L", "the hop limit is fixed, and enough for routed fabrics; leave it out"},
    {"vector -X", "use -e alone, which sleeps on the first completion vector"},
    {"inline_recv", "receives are left as the driver has them; use -I for inline sends"},
    {"com_rdma_cm", "perftest's help misspells it; leave it out, or use -R to connect by rdma_cm"},
    {"recv_post_list", "receives are posted in lists already; use -r for their number"},
    {"send_with_imm unsolicited_write", "use send_bw, or write_bw --write_with_imm"},
    {"mr_per_qp use-null-mr odp mmap mmap-offset use_ib_dm_dmabuf",
     "buffers are pinned, and registered once; use --use_hugepages for other "
     "pages" USE_PERFTEST},
    {"rate_limit rate_limit_type rate_units burst_size typical_pkt_size latency_gap",
     "traffic is never paced; use -t to keep less in flight" USE_PERFTEST},
    {"mcg -g MGID -M connectionless",
     "multicast is not tested; use send_bw -c UD for unicast" USE_PERFTEST},
    {"log_dci_streams log_active_dci_streams", "DC is not tested; use -c RC" USE_PERFTEST},
    {"cuda_mem_type gpu_touch",
     "--use_cuda takes the GPU's own memory, and runs no kernel on it" USE_PERFTEST},
    {"use_musa use_musa_bus_id use_musa_dmabuf use_musa_pcie_mapping use_neuron "
     "use_neuron_dmabuf use_hl use_mlu use_mlu_dmabuf use_opencl opencl_platform_id",
     "that kind of memory is not tested; leave it out to use host memory" USE_PERFTEST},
    {"aes_xts encrypt_on_tx sig_before aes_block_size kek_path credentials_path "
     "data_enc_keys_number "
     "data_enc_key_app_path sig_offload use_ooo no_enhanced_reorder congest_type tph_mem cpu_id ph",
     "single vendors' offloads and hints are left as the host has them; leave it out" USE_PERFTEST},
    {"source_mac -B dest_mac -E dest_ip -J source_ip -j dest_port -K source_port -k ethertype -Y "
     "mac_fwd -v "
     "use_rss -G remote_mac local_mac remote_ip local_ip remote_port local_port tcp raw_ipv6 "
     "promiscuous "
     "sniffer raw_mcast flows flows_burst reply_every vlan_en vlan_pcp",
     "raw Ethernet is not tested; for RoCE, use -d, -x and --tclass" USE_PERFTEST},
    {"server -Z client -P", "there is no server or client; start both ends with 'mpirun -np 2 -H "
                            "HOST1,HOST2 rdmabench ...'"},
};

const char *rb_perftest_advice(const char *typed)
{
    const char *name = typed[1] == '-' ? typed + 2 : typed;
    for (size_t i = 0; *name && i < RB_COUNT(refused); i++) {
        RB_AUTO char *names = rb_strdup(refused[i].names);
        for (char *rest = names, *own; *(own = rb_next_word(&rest, " "));)
            if (rb_same_option_name(own, name, strlen(name)))
                return refused[i].advice;
    }
    return NULL;
}
