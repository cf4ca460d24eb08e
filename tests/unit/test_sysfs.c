/* What is read from sysfs trees that the simulated device does not make, and the rates expected. */
#include "unit.h"

#include "rdmabench/fabric.h"

static char root[64];

/* link FOLDER GT/S LANES [MAX_GT/S MAX_LANES]; device FUNCTION NAME; member FUNCTION NAME STATE */
static const char helpers[] =
    "put() { mkdir -p \"${1%/*}\" && echo \"$2\" >\"$1\"; };"
    "link() { put $1/current_link_speed \"$2 GT/s PCIe\"; put $1/current_link_width $3;"
    "  put $1/max_link_speed \"${4:-$2} GT/s PCIe\"; put $1/max_link_width ${5:-$3}; };"
    "device() { put $1/infiniband/$2/sys_image_guid ${3:-0000:0000:0000:0001}; mkdir -p mlx5_core;"
    "  ln -s ../.. $1/infiniband/$2/device; ln -s $1/infiniband/$2 .;"
    "  ln -s $PWD/mlx5_core $1/driver; };"
    "member() { put $1/net/$2/dev_port 0; put $1/net/$2/speed 100000; ln -s ../.. $1/net/$2/device;"
    "  put $1/net/$2/bonding_slave/mii_status up; put $1/net/$2/bonding_slave/state $3;"
    "  put bond0/bonding/xmit_hash_policy 'layer3+4 1';"
    "  put bond0/bonding/mode '802.3ad 4'; ln -s $PWD/bond0 $1/net/$2/master;"
    "  ln -s ../$1/net/$2 bond0/lower_$2; };"
    "port=pci0000:00/0000:00:01.0; up=$port/0000:01:00.0; down=$up/0000:02:00.0;"
    "up2=$down/0000:03:00.0; down2=$up2/0000:04:00.0; nic=$down2/0000:05:00.0;";

static void shell(const char *commands)
{
    RB_AUTO rb_text text = {0};
    rb_text_add(&text, "set -e; cd %s; %s %s", root, helpers, commands);
    assert_int_equal(system(text.data), 0);
}

static int make_root(void **state RB_UNUSED)
{
    RB_SET(root, "/tmp/rdmabench-sysfs-XXXXXX");
    return !mkdtemp(root);
}

static int remove_root(void **state RB_UNUSED)
{
    return system(rb_label_of("rm -r %s", root).text);
}

static rb_found_port describe(const char *device, rb_fabric fabric)
{
    rb_found_port found = {.port = {.fabric = fabric, .number = 1}};
    RB_SET(found.port.device, "%s", device);
    rb_sysfs_describe(rb_label_of("%s/%s", root, device).text, &found);
    return found;
}

static void two_switches(void)
{
    shell(
        "link $port 16.0 8 32.0 16; link $up 16.0 8 16.0 16; link $down 32.0 16; link $up2 32.0 16;"
        "link $down2 64.0 16; link $nic 64.0 16; device $nic a");
}

static void the_narrowest_link_above_is_found(void **state RB_UNUSED)
{
    two_switches();
    rb_adapter_info adapter = describe("a", RB_INFINIBAND).adapter;
    assert_string_equal(adapter.upstream.pci, "0000:01:00.0");
    assert_true(adapter.upstream.gt_s == 16 && adapter.upstream.max_gt_s == 16);
    assert_true(adapter.upstream.lanes == 8 && adapter.upstream.max_lanes == 16);
    assert_near(rb_pcie_gbit_s(&adapter), 104.6, 1e-3);

    shell("link $down 32.0 2; link $up2 32.0 2");
    assert_string_equal(describe("a", RB_INFINIBAND).adapter.upstream.pci, "0000:03:00.0");
}

static void links_that_are_not_credible_are_passed_over(void **state RB_UNUSED)
{
    static const char *const changes[] = {
        "link $port 2.5 16; link $up 2.5 16", /* idle */
        "link $port 16.0 8; link $up 8.0 1",  /* the ends disagree */
        "link $port 16.0 0; link $up 16.0 0", /* no width */
        "link $port 8.0 63; link $up 8.0 63", /* all bits set */
        "rm $port/*_link_* $up/*_link_*",     /* not PCIe */
    };
    two_switches();
    for (size_t i = 0; i < RB_COUNT(changes); i++) {
        shell(changes[i]);
        assert_string_equal(describe("a", RB_INFINIBAND).adapter.upstream.pci, "0000:03:00.0");
    }
    shell("put $port/vendor 0x1b36");
    assert_string_equal(describe("a", RB_INFINIBAND).adapter.upstream.pci, "");
}

static void pcie_6_is_coded_in_flits(void **state RB_UNUSED)
{
    rb_adapter_info adapter = {.pcie_gt_s = 64, .pcie_lanes = 16};
    assert_near(rb_pcie_gbit_s(&adapter), 803.4, 1e-3);
}

static uint64_t cable(const char *device)
{
    return describe(device, RB_INFINIBAND).port.physical_port;
}

static void infiniband_functions_are_numbered_by_cable(void **state RB_UNUSED)
{
    shell(
        "other=pci0000:80/0000:80:01.0; device $port/0000:01:00.0 a; device $port/0000:01:00.1 b;"
        "device $other/0000:81:00.0 half; device $other/0000:82:00.0 stranger 0000:0000:0000:0002;"
        "device $other/0000:83:00.0 blank1 0000:0000:0000:0000;"
        "device $other/0000:84:00.0 blank2 0000:0000:0000:0000;"
        "device pci0101:00/0101:00:00.0 guest1; device pci0102:00/0102:00:00.0 guest2");
    assert_true(cable("a") && cable("a") == cable("half"));
    assert_true(cable("a") != cable("b") && cable("a") != cable("stranger"));
    assert_true(cable("blank1") != cable("blank2") && cable("guest1") != cable("guest2"));
    /* One GUID for the whole host. */
    shell("mv mlx5_core hfi1; ln -s hfi1 mlx5_core");
    assert_true(cable("a") != cable("half"));
}

static void one_marked_function_marks_the_whole_bridge(void **state RB_UNUSED)
{
    shell("device $port/0000:01:00.2 bridge; device $port/0000:02:00.0 data;"
          "mkdir $port/0000:01:00.0; printf '\\202\\0\\0VA:SMDL=SW_MNG' >$port/0000:01:00.0/vpd;"
          "put $port/0000:01:00.2/vpd MODL=A; put $port/0000:02:00.0/vpd MODL=B");
    assert_true(rb_sysfs_manages_nvswitches(rb_label_of("%s/bridge", root).text));
    assert_false(rb_sysfs_manages_nvswitches(rb_label_of("%s/data", root).text));
}

static void a_bond_counts_the_members_that_carry_the_devices_traffic(void **state RB_UNUSED)
{
    shell("device $port/0000:01:00.0 a; member $port/0000:01:00.0 eth0 active;"
          "member $port/0000:02:00.0 on_another_adapter active");
    assert_int_equal(describe("a", RB_ROCE).port.bond_members, 0);

    shell("member $port/0000:01:00.1 eth1 active; member $port/0000:01:00.2 eth2 backup");
    rb_port_info port = describe("a", RB_ROCE).port;
    assert_true(port.bond_members == 2 && port.link_gbit_s == 200 && !*port.bond_down);

    shell("device $port/0000:01:00.1 b; device $port/0000:01:00.2 c");
    port = describe("a", RB_ROCE).port;
    assert_true(port.bond_members == 0 && port.link_gbit_s == 100);
}

static void few_qps_are_sure_of_few_members(void **state RB_UNUSED)
{
    rb_port_info port = {.bond_members = 4};
    assert_true(rb_bond_share(&port, 1) == 0.25 && rb_bond_share(&port, 63) == 0.25);
    assert_true(rb_bond_share(&port, 64) == 0.5 && rb_bond_share(&port, 1024) == 1);
    assert_true(rb_bond_share(&(rb_port_info){0}, 1) == 1);
    for (uint32_t members = 2; members <= 4; members++) {
        double ways = members * members;
        assert_true(ways * pow(1 - 1 / ways, rb_qps_to_fill_bond(members)) < 1.1e-6);
    }
}

static void damaged_roce_packets_are_errors(void **state RB_UNUSED)
{
    shell("put ports/1/hw_counters/rx_icrc_encapsulated 3; put ports/1/hw_counters/np_cnp_sent 9");
    RB_AUTO rb_counter *counters = NULL;
    assert_int_equal(rb_sysfs_counters(root, 1, &counters), 2);
    assert_int_equal(rb_counter_kind_of(counters[0].name), RB_COUNTS_CONGESTION);
    assert_int_equal(rb_counter_kind_of(counters[1].name), RB_COUNTS_DAMAGE);
}

#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_TREE(the_narrowest_link_above_is_found),
        IN_A_TREE(links_that_are_not_credible_are_passed_over),
        cmocka_unit_test(pcie_6_is_coded_in_flits),
        IN_A_TREE(infiniband_functions_are_numbered_by_cable),
        IN_A_TREE(one_marked_function_marks_the_whole_bridge),
        IN_A_TREE(a_bond_counts_the_members_that_carry_the_devices_traffic),
        cmocka_unit_test(few_qps_are_sure_of_few_members),
        IN_A_TREE(damaged_roce_packets_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
