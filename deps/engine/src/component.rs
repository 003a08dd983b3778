//! Runs WASI 0.2 commands. `src/wasm/component/glue.h` declares this for C, and the two must agree.
//!
//! No policy is here: the jail confines files and sockets, the gate judges HTTP, and the caller
//! gives every limit.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem;
use std::net::SocketAddr;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;

use tokio::runtime::Runtime;
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::error::Context;
use wasmtime::{Engine, Error, ResourceLimiter, Result, Store, Trap};
use wasmtime_c_api::{wasm_byte_vec_t, wasm_engine_t, wasm_trap_t, wasmtime_error_t};
use wasmtime_wasi::p2::bindings::sync::CommandPre;
use wasmtime_wasi::sockets::SocketAddrUse;
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::streams::{Input, Output};
use crate::web::{SendFunction, Sender};

/// What the worker does for the glue, and its limits. It is the same for every call.
#[repr(C)]
pub struct Host {
    limits: Limits,
    send: SendFunction,
    note_listen: extern "C" fn(protocol: *const c_char, address: *const c_char),
    give_up: extern "C" fn(reason: *const c_char),
}

#[repr(C)]
struct Limits {
    instances: usize,
    memories: usize,
    tables: usize,
    table_elements: usize,
    resources: usize,
    threads: usize,
    host_call_size: usize,
    random_size: usize,
    header_size: usize,
    request_body_size: usize,
}

#[repr(C)]
pub struct Call {
    arguments: Texts,
    environment: Texts,
    preopens: Texts,
    streams: [RawFd; 3],
    memory: u64,
    fuel: u64,
    metered: bool,
}

#[repr(C)]
pub struct Ending {
    error: Option<Box<wasmtime_error_t>>,
    trap: Option<Box<wasm_trap_t>>,
    memory: u64,
    fuel_left: u64,
    exit_code: i32,
    still_sending: bool,
}

#[repr(C)]
struct Texts {
    at: *const *const c_char,
    count: usize,
}

impl Texts {
    fn get(&self, index: usize) -> &[u8] {
        assert!(index < self.count);
        // SAFETY: C gives `count` texts, which outlive the call.
        unsafe { CStr::from_ptr(*self.at.add(index)) }.to_bytes()
    }

    fn utf8(&self, index: usize, what: &str) -> Result<&str> {
        str::from_utf8(self.get(index))
            .ok()
            .with_context(|| format!("{what} is not UTF-8, and components take nothing else"))
    }
}

// The C API wraps these two in `repr(C)` structs of one private field.
const _: () = assert!(size_of::<wasm_engine_t>() == size_of::<Engine>());

fn engine_of(engine: &wasm_engine_t) -> &Engine {
    // SAFETY: see above.
    unsafe { &*(engine as *const wasm_engine_t).cast() }
}

fn trap_of(error: Error) -> Box<wasm_trap_t> {
    // SAFETY: see above.
    Box::new(unsafe { mem::transmute::<Error, wasm_trap_t>(error) })
}

fn error_of(result: Result<()>) -> Option<Box<wasmtime_error_t>> {
    result.err().map(|error| Box::new(error.into()))
}

pub fn c_text(text: impl Into<Vec<u8>>) -> CString {
    CString::new(text).unwrap_or_default()
}

// Loading

pub struct Prepared {
    command: CommandPre<Guest>,
    runtime: Runtime,
    host: &'static Host,
}

#[unsafe(no_mangle)]
extern "C" fn component_compile(
    engine: &wasm_engine_t,
    binary: &wasm_byte_vec_t,
    code: &mut wasm_byte_vec_t,
) -> Option<Box<wasmtime_error_t>> {
    let compiled = engine_of(engine).precompile_component(binary.as_slice());
    error_of(compiled.map(|bytes| code.set_buffer(bytes)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn component_load(
    engine: &wasm_engine_t,
    path: *const c_char,
    out: &mut Option<Box<Component>>,
) -> Option<Box<wasmtime_error_t>> {
    // SAFETY: the path is a C text, and names a sealed copy of what component_compile made.
    let loaded = unsafe {
        let path = OsStr::from_bytes(CStr::from_ptr(path).to_bytes());
        Component::deserialize_file(engine_of(engine), path)
    };
    error_of(loaded.map(|component| *out = Some(Box::new(component))))
}

fn link(component: &Component, host: &'static Host) -> Result<Prepared> {
    let mut linker = Linker::new(component.engine());
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_sync(&mut linker)?;
    let command = CommandPre::new(linker.instantiate_pre(component)?)?;
    // The guest runs on the caller's thread. This one moves its sockets along meanwhile.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(host.limits.threads)
        .enable_all()
        .build()?;
    Ok(Prepared {
        command,
        runtime,
        host,
    })
}

#[unsafe(no_mangle)]
extern "C" fn component_link(
    component: Box<Component>,
    host: &'static Host,
    out: &mut Option<Box<Prepared>>,
) -> Option<Box<wasmtime_error_t>> {
    std::panic::set_hook(Box::new(|panic| {
        (host.give_up)(c_text(panic.payload_as_str().unwrap_or("a panic")).as_ptr())
    }));
    error_of(link(&component, host).map(|prepared| *out = Some(Box::new(prepared))))
}

// Running

pub struct Guest {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    table: ResourceTable,
    sender: Sender,
    budget: Budget,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.table,
        }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            ctx: &mut self.http,
            table: &mut self.table,
            hooks: &mut self.sender,
        }
    }
}

/// A component has many memories and tables, so each limit is on their sum.
struct Budget {
    limits: &'static Limits,
    memory: Allowance,
    table_elements: Allowance,
}

struct Allowance {
    used: usize,
    limit: usize,
}

impl Allowance {
    fn new(limit: usize) -> Self {
        Self { used: 0, limit }
    }

    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> bool {
        let more = desired.saturating_sub(current);
        let fits = more <= self.limit - self.used && maximum.is_none_or(|most| desired <= most);
        if fits {
            self.used += more;
        }
        fits
    }
}

impl ResourceLimiter for Budget {
    fn memory_growing(&mut self, now: usize, desired: usize, most: Option<usize>) -> Result<bool> {
        Ok(self.memory.grow(now, desired, most))
    }

    fn table_growing(&mut self, now: usize, desired: usize, most: Option<usize>) -> Result<bool> {
        Ok(self.table_elements.grow(now, desired, most))
    }

    fn instances(&self) -> usize {
        self.limits.instances
    }

    fn tables(&self) -> usize {
        self.limits.tables
    }

    fn memories(&self) -> usize {
        self.limits.memories
    }
}

fn may_use(host: &Host, address: SocketAddr, purpose: SocketAddrUse) -> bool {
    let protocol = match purpose {
        SocketAddrUse::TcpListen | SocketAddrUse::TcpAccept => c"tcp",
        SocketAddrUse::UdpBind if address.port() != 0 => c"udp",
        _ => return true,
    };
    (host.note_listen)(protocol.as_ptr(), c_text(address.to_string()).as_ptr());
    false
}

fn add_preopens(wasi: &mut WasiCtxBuilder, preopens: &Texts) -> Result<()> {
    for index in (0..preopens.count).step_by(2) {
        let name = preopens.utf8(index, "a directory's name")?;
        let path = OsStr::from_bytes(preopens.get(index + 1));
        let Err(error) = wasi.preopened_dir(path, name, FsPerms::ReadWrite) else {
            continue;
        };
        // One that has gone, or that the caller cannot list, is left out.
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if !matches!(
            kind,
            Some(ErrorKind::NotFound | ErrorKind::PermissionDenied)
        ) {
            return Err(error.context("cannot open its directories"));
        }
    }
    Ok(())
}

fn new_wasi(host: &'static Host, call: &Call) -> Result<WasiCtx> {
    // SAFETY: C hands these descriptors over.
    let [stdin, stdout, stderr] = call.streams.map(|fd| unsafe { File::from_raw_fd(fd) });
    let mut wasi = WasiCtx::builder();
    wasi.stdin(Input::new(stdin))
        .stdout(Output::new(stdout))
        .stderr(Output::new(stderr))
        .initial_cwd("/")
        .allow_blocking_current_thread(true)
        .max_random_size(host.limits.random_size as u64)
        .allow_tcp(true)
        .allow_udp(true)
        .allow_ip_name_lookup(true)
        .socket_addr_check(|address, purpose| {
            Box::pin(std::future::ready(may_use(host, address, purpose)))
        });
    for index in 0..call.arguments.count {
        wasi.arg(call.arguments.utf8(index, "an argument")?);
    }
    for index in 0..call.environment.count {
        let variable = call.environment.utf8(index, "a variable")?;
        let (name, value) = variable.split_once('=').unwrap_or((variable, ""));
        wasi.env(name, value);
    }
    add_preopens(&mut wasi, &call.preopens)?;
    Ok(wasi.build())
}

fn new_store(prepared: &Prepared, call: &Call) -> Result<Store<Guest>> {
    let (host, limits) = (prepared.host, &prepared.host.limits);
    let mut guest = Guest {
        wasi: new_wasi(host, call)?,
        http: WasiHttpCtx::new(),
        table: ResourceTable::new(),
        sender: Sender::new(host.send, limits.request_body_size),
        budget: Budget {
            limits,
            memory: Allowance::new(call.memory.try_into().unwrap_or(usize::MAX)),
            table_elements: Allowance::new(limits.table_elements),
        },
    };
    guest.http.set_field_size_limit(limits.header_size);
    guest.table.set_max_capacity(limits.resources);
    let mut store = Store::new(prepared.command.engine(), guest);
    store.limiter(|guest| &mut guest.budget);
    store.set_hostcall_fuel(limits.host_call_size);
    if call.metered {
        store.set_fuel(call.fuel)?;
    }
    Ok(store)
}

fn start(prepared: &Prepared, store: &mut Store<Guest>, ending: &mut Ending) {
    let command = prepared.command.instantiate(&mut *store);
    let has_started = command.is_ok();
    match command.and_then(|command| command.wasi_cli_run().call_run(store)) {
        Ok(outcome) => ending.exit_code = outcome.is_err().into(),
        Err(error) => match error.downcast_ref() {
            Some(I32Exit(code)) => ending.exit_code = *code,
            None if has_started || error.is::<Trap>() => ending.trap = Some(trap_of(error)),
            None => ending.error = error_of(Err(error)),
        },
    }
}

#[unsafe(no_mangle)]
extern "C" fn component_run(
    prepared: &Prepared,
    call: &Call,
    ending: &mut Ending,
) -> Option<Box<Store<Guest>>> {
    let _runtime = prepared.runtime.enter();
    ending.fuel_left = call.fuel;
    let mut store = new_store(prepared, call)
        .map_err(|error| ending.error = error_of(Err(error)))
        .ok()?;
    start(prepared, &mut store, ending);
    ending.memory = store.data().budget.memory.used as u64;
    ending.fuel_left = store.get_fuel().unwrap_or(call.fuel);
    ending.still_sending = store.data().sender.is_busy();
    Some(Box::new(store))
}

#[unsafe(no_mangle)]
extern "C" fn component_finish(prepared: &Prepared, store: Option<Box<Store<Guest>>>) {
    let _runtime = prepared.runtime.enter();
    drop(store);
}
