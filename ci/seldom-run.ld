/* For ci/build. The kernel maps a program's code in blocks of 64 KiB or more, so code that seldom
   runs takes memory and start-up time if it lies among the rest. This sets it apart. A pattern that
   matches too much or nothing changes no behaviour. */
SECTIONS {
    /* Generic code that agentd shares with the crates below, and that bears their names. */
    .text.shared : {
        *(.text.*4core3fmt* .text.*4core3ptr* .text.*4core3str* .text.*4core5slice*)
        *(.text.*raw_vec* .text.*5alloc3vec*)
    }
    .text.seldom : {
        /* Rust's backtraces */
        *(.text.*backtrace_rs* .text.*gimli* .text.*addr2line*)
        *(.text.*rustc_demangle* .text.*miniz_oxide*)
        /* glibc's formatting, character sets and name service */
        *libc.a:*printf*(.text) *libc.a:*scanf*(.text) *libc.a:strto[dfl]*(.text)
        *libc.a:*conv*(.text) *libc.a:*locale*(.text)
        *libc.a:nss*(.text) *libc.a:nscd*(.text) *libc.a:files-*(.text)
        *libc.a:res*(.text) *libc.a:ns_*(.text) *libc.a:dns-*(.text)
    }
} INSERT AFTER .text;
