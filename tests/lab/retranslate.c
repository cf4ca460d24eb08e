/*
 * A module for the guest's kernel. Linux patches its running code by way of a breakpoint. If
 * another CPU is translating that code just then, QEMU 7.2 keeps the breakpoint after it has left
 * memory, and the kernel panics. A write to the byte makes QEMU translate it again.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/ptrace.h>

enum {
    INT3 = 0xcc,
    MOST_DOUBTS = 100
};

static unsigned repairs, doubts;
module_param(repairs, uint, 0444);

/* Code is read-only, and write_cr0() refuses to lift that. Interrupts are off in the handler. */
static void write_unchanged(u8 *code)
{
    unsigned long cr0 = native_read_cr0();
    asm volatile("mov %0, %%cr0" : : "r"(cr0 & ~X86_CR0_WP) : "memory");
    asm volatile("lock orb $0, %0" : "+m"(*code));
    asm volatile("mov %0, %%cr0" : : "r"(cr0) : "memory");
}

static int on_trap(struct notifier_block *self, unsigned long event, void *data)
{
    (void)self;
    struct pt_regs *regs = ((struct die_args *)data)->regs;
    if (event != DIE_INT3 || user_mode(regs))
        return NOTIFY_DONE;
    u8 *code = (u8 *)regs->ip - 1;
    /* One that is in memory may be the start of the next patch. A real one keeps coming back. */
    if (*code == INT3 && ++doubts > MOST_DOUBTS)
        return NOTIFY_DONE;
    write_unchanged(code);
    regs->ip--;
    repairs++;
    return NOTIFY_STOP;
}

static struct notifier_block notifier = {.notifier_call = on_trap};

static int __init start(void)
{
    return register_die_notifier(&notifier);
}

module_init(start);
MODULE_DESCRIPTION("Survives breakpoints that only QEMU's translation still holds");
MODULE_LICENSE("Dual BSD/GPL");
