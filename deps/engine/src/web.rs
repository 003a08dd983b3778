//! Hands a component's `wasi:http` requests to the worker, which asks the gate.

use std::ffi::{c_char, c_int};
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use http::Method;
use http::header::CONTENT_LENGTH;
use http::request::Parts;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use rustix::io::Errno;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use wasmtime_c_api::wasm_byte_vec_t;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use crate::component::c_text;
use crate::streams::CHUNK_SIZE;

pub type SendFunction = extern "C" fn(&HttpRequest, &mut HttpResponse) -> c_int;

#[repr(C)]
pub struct HttpRequest {
    method: *const c_char,
    url: *const c_char,
    headers: *const c_char,
    body: *const u8,
    body_size: usize,
}

#[repr(C)]
pub struct HttpResponse {
    status: u16,
    body: RawFd,
    text: wasm_byte_vec_t,
}

type HttpResult<T> = Result<T, HttpError>;
type HttpTask<T> = Box<dyn Future<Output = HttpResult<T>> + Send>;

#[derive(Clone)]
pub struct Sender {
    /// Each request that waits for its response holds a clone.
    send: Arc<SendFunction>,
    body_limit: usize,
}

impl WasiHttpHooks for Sender {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: HttpTask<()>,
    ) -> HttpTask<(http::Response<WasiBody>, HttpTask<()>)> {
        let exchange = self.clone().exchange(request, options.unwrap_or_default());
        Box::new(async {
            let nothing_more: HttpTask<()> = Box::new(async { Ok(()) });
            Ok((exchange.await?, nothing_more))
        })
    }
}

impl Sender {
    pub fn new(send: SendFunction, body_limit: usize) -> Self {
        Self {
            send: Arc::new(send),
            body_limit,
        }
    }

    pub fn is_busy(&self) -> bool {
        Arc::strong_count(&self.send) > 1
    }

    async fn exchange(
        self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> HttpResult<http::Response<WasiBody>> {
        // The guest's stream stays open meanwhile, since it may still flush.
        let (head, mut stream) = request.into_parts();
        let body = collect(&mut stream, announced_size(&head), self.body_limit).await?;
        // The gate does not say when it has connected, so the two waits count as one.
        let connecting = options.connect_timeout.unwrap_or_default();
        let patience = options.first_byte_timeout;
        let patience = patience.map(|wait| wait.saturating_add(connecting));
        let sending = tokio::task::spawn_blocking(move || self.send(&head, &body));
        let response = within(patience, sending).await?.map_err(internal)??;
        let (head, socket) = response.into_parts();
        let body = body_from(socket, options.between_bytes_timeout).map_err(internal)?;
        Ok(http::Response::from_parts(head, body))
    }

    fn send(&self, head: &Parts, body: &[u8]) -> HttpResult<http::Response<Socket>> {
        let mut lines = Vec::<&[u8]>::new();
        for (name, value) in &head.headers {
            lines.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"]);
        }
        let headers = c_text(lines.concat());
        let (method, url) = (c_text(head.method.as_str()), c_text(head.uri.to_string()));
        let request = HttpRequest {
            method: method.as_ptr(),
            url: url.as_ptr(),
            headers: headers.as_ptr(),
            body: body.as_ptr(),
            body_size: body.len(),
        };
        let mut response = HttpResponse {
            status: 0,
            body: -1,
            text: Vec::new().into(),
        };
        match (self.send)(&request, &mut response) {
            0 => response.take(),
            errno => Err(error_for(errno, response.text.as_slice())),
        }
    }
}

type Socket = std::os::unix::net::UnixStream;

impl HttpResponse {
    fn take(self) -> HttpResult<http::Response<Socket>> {
        // SAFETY: C hands the descriptor over with an answer.
        let body = unsafe { Socket::from_raw_fd(self.body) };
        let mut response = http::Response::builder().status(self.status);
        for line in self.text.as_slice().split(|&byte| byte == b'\n') {
            if let Some(colon) = line.iter().position(|&byte| byte == b':') {
                response = response.header(&line[..colon], line[colon + 1..].trim_ascii());
            }
        }
        response.body(body).or(Err(HttpError::HttpProtocolError))
    }
}

/// Only the last of these can carry the gate's reason.
fn error_for(errno: c_int, reason: &[u8]) -> HttpError {
    match Errno::from_raw_os_error(errno) {
        Errno::ACCESS => HttpError::HttpRequestDenied,
        Errno::CONNREFUSED => HttpError::ConnectionRefused,
        Errno::CONNRESET => HttpError::ConnectionTerminated,
        Errno::TIMEDOUT => HttpError::ConnectionTimeout,
        Errno::HOSTUNREACH | Errno::NETUNREACH => HttpError::DestinationUnavailable,
        _ => internal(String::from_utf8_lossy(reason)),
    }
}

fn internal(cause: impl ToString) -> HttpError {
    HttpError::InternalError(Some(cause.to_string()))
}

async fn within<T>(patience: Option<Duration>, task: impl Future<Output = T>) -> HttpResult<T> {
    let Some(patience) = patience else {
        return Ok(task.await);
    };
    let outcome = tokio::time::timeout(patience, task).await;
    outcome.or(Err(HttpError::ConnectionReadTimeout))
}

/// Other hosts send such a request without waiting for its body's end, and guests rely on that.
fn announced_size(head: &Parts) -> Option<usize> {
    match head.headers.get(CONTENT_LENGTH) {
        Some(length) => length.to_str().ok()?.parse().ok(),
        None => matches!(head.method, Method::GET | Method::HEAD).then_some(0),
    }
}

async fn collect(body: &mut WasiBody, size: Option<usize>, limit: usize) -> HttpResult<Vec<u8>> {
    let mut bytes = Vec::new();
    while size != Some(bytes.len()) {
        let Some(frame) = body.frame().await else {
            return size.map_or(Ok(bytes), |_| Err(HttpError::HttpRequestBodySize(None)));
        };
        let data = frame?.into_data().unwrap_or_default();
        if data.len() > limit - bytes.len() {
            return Err(HttpError::HttpRequestBodySize(Some(limit as u64)));
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes)
}

fn body_from(socket: Socket, patience: Option<Duration>) -> io::Result<WasiBody> {
    socket.set_nonblocking(true)?;
    let next = move |mut socket: UnixStream| async move {
        let mut bytes = BytesMut::with_capacity(CHUNK_SIZE);
        match within(patience, socket.read_buf(&mut bytes)).await? {
            Ok(0) => Ok(None),
            Ok(_) => Ok(Some((Frame::data(bytes.freeze()), socket))),
            Err(_) => Err(HttpError::HttpResponseIncomplete),
        }
    };
    let frames = futures_util::stream::try_unfold(UnixStream::from_std(socket)?, next);
    Ok(StreamBody::new(frames).boxed_unsync())
}
