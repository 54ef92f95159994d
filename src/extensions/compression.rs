//! Deflate under the budgets, and the two functions of SQL archives.

use std::io::{self, Read};
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder, ZlibDecoder, ZlibEncoder};

use crate::engine::extend::{Invocation, Outcome, Reply};
use crate::error::Failed;
use crate::guard::Guard;
use crate::rows::Value;

/// No deflate stream grows by more than this factor.
const MAX_RATIO: u64 = 1032;
const CHUNK_BYTES: usize = 64 << 10;

/// Reads to the end, as one SQL value: within its length limit, the budgets and cancellation.
pub(super) fn read_value(
    guard: &Arc<Guard>,
    mut reader: impl Read,
    expected: u64,
) -> Result<Vec<u8>, Failed> {
    let expected = usize::try_from(expected).unwrap_or(usize::MAX);
    let mut room = guard.reserve_value(expected)?;
    let mut bytes = Vec::new();
    room.make_room(&mut bytes, expected + 1)?;
    loop {
        guard.check()?;
        guard.check_value_length(bytes.len())?;
        room.make_room(&mut bytes, 1)?;
        let chunk = (bytes.capacity() - bytes.len()).min(CHUNK_BYTES);
        if reader.by_ref().take(chunk as u64).read_to_end(&mut bytes)? < chunk {
            return Ok(bytes);
        }
    }
}

/// Checks for a cancel on each read, since an encoder can consume much input before it returns.
struct Cancellable<'a>(&'a Guard, &'a [u8]);

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.check()?;
        self.1.read(buffer)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Framing {
    /// As in a zip file.
    Raw,
    /// As in an SQL archive.
    Zlib,
}

pub(super) fn pack(guard: &Arc<Guard>, plain: &[u8], framing: Framing) -> Result<Vec<u8>, Failed> {
    let input = io::BufReader::new(Cancellable(guard, plain));
    let encoder: &mut dyn Read = match framing {
        Framing::Raw => &mut DeflateEncoder::new(input, Compression::best()),
        Framing::Zlib => &mut ZlibEncoder::new(input, Compression::default()),
    };
    read_value(guard, encoder, plain.len() as u64 / 2)
}

/// Fails, without unpacking the rest, when there is more than the declared `size`.
pub(super) fn unpack(
    guard: &Arc<Guard>,
    packed: &[u8],
    size: u64,
    framing: Framing,
) -> Result<Vec<u8>, Failed> {
    let expected = size.min(packed.len() as u64 * MAX_RATIO);
    let most = size.saturating_add(1);
    let plain = match framing {
        Framing::Raw => read_value(guard, DeflateDecoder::new(packed).take(most), expected),
        Framing::Zlib => read_value(guard, ZlibDecoder::new(packed).take(most), expected),
    }?;
    if packed.is_empty() || plain.len() as u64 > size {
        return Err(io::Error::from(io::ErrorKind::InvalidData).into());
    }
    Ok(plain)
}

pub(super) fn sqlar_compress(call: &Invocation) -> Outcome {
    if let Value::Blob(plain) = call.arg(0).value() {
        let packed = pack(call.guard(), plain, Framing::Zlib)?;
        if packed.len() < plain.len() {
            return Ok(Reply::blob(packed));
        }
    }
    Ok(Reply::Argument(0))
}

pub(super) fn sqlar_uncompress(call: &Invocation) -> Outcome {
    let packed = call.arg(0).bytes();
    match u64::try_from(call.arg(1).integer()) {
        Ok(size @ 1..) if size != packed.len() as u64 => {
            unpack(call.guard(), packed, size, Framing::Zlib)
                .map(Reply::blob)
                .map_err(|failed| failed.reworded("error in uncompress()"))
        }
        _ => Ok(Reply::Argument(0)),
    }
}
