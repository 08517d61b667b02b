//! The daemon's memory: which allocator it comes from, and when it goes back to the system.

use std::ptr::null_mut;

/// With glibc's, threads that free each other's blocks make a backfill a fifth slower.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Each arena, and each thread's cache, keeps what was freed in it.
// SAFETY: jemalloc declares this symbol, weakly, as a pointer to a C string.
#[unsafe(export_name = "_rjem_malloc_conf")]
static SETTINGS: &[u8; 52] = b"narenas:2,tcache_max:256,tcache_nslots_small_max:64\0";

/// Returns freed memory to the system now. The allocator would wait for the next busy spell.
pub fn trim() {
    memd_store::free_evicted();
    // 4096 stands for all arenas.
    for command in [c"thread.tcache.flush", c"arena.4096.purge"] {
        // SAFETY: both commands take no value and give none.
        unsafe { tikv_jemalloc_sys::mallctl(command.as_ptr(), null_mut(), null_mut(), null_mut(), 0) };
    }
}

/// The same after heavy work or a long quiet, with the patterns that the hook does not need.
pub fn rest() {
    memd_core::pattern::unload();
    crate::recall::warm_up();
    trim();
}
