//! A component's stdin, stdout and stderr.
//!
//! The caller may share these files, so whether they block is neither changed nor relied on.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes, BytesMut};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest};
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

pub const CHUNK_SIZE: usize = 64 << 10;

/// Wasmtime's own stream over a file claims to be always ready, and then blocks in a read.
#[derive(Clone)]
pub struct Input {
    file: Arc<File>,
    watch: Arc<OnceLock<Option<AsyncFd<Arc<File>>>>>,
}

impl Input {
    pub fn new(file: File) -> Self {
        Self {
            file: Arc::new(file),
            watch: Arc::default(),
        }
    }

    fn watch(&self) -> Option<&AsyncFd<Arc<File>>> {
        // SAFETY: the watch keeps its own hold on the file.
        let start =
            || unsafe { AsyncFd::register_with_interest(self.file.clone(), Interest::READABLE) };
        self.watch.get_or_init(|| start().ok()).as_ref()
    }

    fn is_ready(&self) -> bool {
        let mut files = [PollFd::new(&self.file, PollFlags::IN)];
        poll(&mut files, Some(&Timespec::default())) == Ok(1)
    }
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        io::IsTerminal::is_terminal(&*self.file)
    }
}

impl StdinStream for Input {
    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this")
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        while !self.is_ready() {
            let Some(watch) = self.watch() else {
                return;
            };
            let Ok(mut event) = watch.readable().await else {
                return;
            };
            event.clear_ready();
        }
    }
}

impl InputStream for Input {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if size == 0 || !self.is_ready() {
            return Ok(Bytes::new());
        }
        let mut bytes = BytesMut::zeroed(size.min(CHUNK_SIZE));
        match self.file.read(&mut bytes) {
            Ok(0) => Err(StreamError::Closed),
            Ok(count) => Ok(bytes.split_to(count).freeze()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Bytes::new()),
            Err(error) => Err(StreamError::LastOperationFailed(error.into())),
        }
    }
}

/// Wasmtime's own stream over a file is never a terminal, and breaks if the file does not block.
#[derive(Clone)]
pub struct Output(Arc<File>);

impl Output {
    pub fn new(file: File) -> Self {
        Self(Arc::new(file))
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        io::IsTerminal::is_terminal(&*self.0)
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this")
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl OutputStream for Output {
    fn write(&mut self, mut bytes: Bytes) -> StreamResult<()> {
        while !bytes.is_empty() {
            match self.0.write(&bytes) {
                Ok(count) => bytes.advance(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    // If the wait fails, the next write says why.
                    _ = poll(&mut [PollFd::new(&self.0, PollFlags::OUT)], None);
                }
                Err(error) => return Err(StreamError::LastOperationFailed(error.into())),
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK_SIZE)
    }
}
