//! `-pcachetrace`

use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use rusqlite::ffi::{self, sqlite3_pcache as Cache, sqlite3_pcache_page as Page};

use super::print;

struct Methods(ffi::sqlite3_pcache_methods2);

// SAFETY: these are SQLite's own functions, which any thread may call, and a null argument.
unsafe impl Send for Methods {}
// SAFETY: as for `Send`; the struct is never changed.
unsafe impl Sync for Methods {}

static BASE: OnceLock<Methods> = OnceLock::new();

/// Replaces each method by one that prints the call, and then the result if there is one.
macro_rules! trace {
    ($methods:ident: $($method:ident($($name:ident: $kind:ty),*) $(-> $result:ty)?, $text:literal;)*) => {$({
        unsafe extern "C" fn traced($($name: $kind),*) $(-> $result)? {
            let call = format!(concat!("PCACHETRACE: ", stringify!($method), $text), $($name),*);
            let call = call.replace("(0x0)", "((nil))");
            print(call.clone());
            // SAFETY: SQLite's call is passed on unchanged.
            let result = BASE.wait().0.$method.map(|base| unsafe { base($($name),*) });
            $(print(format!("{call} -> {:?}", result.unwrap_or(<$result>::default())));)?
            result.unwrap_or_default()
        }
        $methods.$method = Some(traced);
    })*};
}

/// Takes effect only before SQLite is first used.
pub(crate) fn trace_page_cache() {
    let mut methods = MaybeUninit::<ffi::sqlite3_pcache_methods2>::zeroed();
    // SAFETY: this option fills in the struct, for which all zeros is a valid value too.
    let mut methods = unsafe {
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_GETPCACHE2, methods.as_mut_ptr());
        methods.assume_init()
    };
    if BASE.set(Methods(methods)).is_err() {
        return;
    }
    trace! { methods:
        xInit(argument: *mut c_void) -> c_int, "({:p})";
        xShutdown(argument: *mut c_void), "({:p})";
        xCreate(size: c_int, extra: c_int, purgeable: c_int) -> *mut Cache, "({},{},{})";
        xCachesize(cache: *mut Cache, pages: c_int), "({:p}, {})";
        xPagecount(cache: *mut Cache) -> c_int, "({:p})";
        xFetch(cache: *mut Cache, key: c_uint, create: c_int) -> *mut Page, "({:p},{},{})";
        xUnpin(cache: *mut Cache, page: *mut Page, discard: c_int), "({:p}, {:p}, {})";
        xRekey(cache: *mut Cache, page: *mut Page, old: c_uint, new: c_uint), "({:p}, {:p}, {}, {})";
        xTruncate(cache: *mut Cache, limit: c_uint), "({:p}, {})";
        xDestroy(cache: *mut Cache), "({:p})";
        xShrink(cache: *mut Cache), "({:p})";
    }
    // SAFETY: SQLite copies the struct, whose functions all lead to the same cache.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_PCACHE2, &raw const methods) };
}
