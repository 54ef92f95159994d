//! What a format's writer writes to. It compresses, counts against the output budget, and stops on
//! a cancel.

use std::io::{self, Write};

use flate2::write::GzEncoder;

use super::kind::Compression;
use crate::error::Failed;
use crate::guard::Guard;

type Out<'a> = &'a mut (dyn Write + Send);

enum Compressor<'a> {
    Plain(Out<'a>),
    Gzip(Box<GzEncoder<Out<'a>>>),
    Zstd(zstd::Encoder<'static, Out<'a>>),
}

pub(crate) struct ExportOutput<'a> {
    guard: &'a Guard,
    compressor: Compressor<'a>,
    /// Kept because libraries turn the errors that pass through them into text.
    failure: Option<Failed>,
}

fn unwritten(error: io::Error) -> Failed {
    Failed::io("cannot write the export", error)
}

impl<'a> ExportOutput<'a> {
    pub fn new(
        guard: &'a Guard,
        compression: Option<Compression>,
        out: Out<'a>,
    ) -> Result<Self, Failed> {
        let compressor = match compression {
            None => Compressor::Plain(out),
            Some(Compression::Gzip) => Compressor::Gzip(Box::new(GzEncoder::new(
                out,
                flate2::Compression::default(),
            ))),
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Compressor::Zstd(encoder)
            }
        };
        Ok(ExportOutput {
            guard,
            compressor,
            failure: None,
        })
    }

    /// What went wrong in writing, or else a library's own `error`.
    pub fn cause_of(&mut self, error: Failed) -> Failed {
        self.failure.take().unwrap_or(error)
    }

    pub fn finish(self) -> Result<(), Failed> {
        self.failure.map_or(Ok(()), Err)?;
        let out = match self.compressor {
            Compressor::Plain(out) => Ok(out),
            Compressor::Gzip(encoder) => encoder.finish(),
            Compressor::Zstd(encoder) => encoder.finish(),
        };
        out.and_then(Write::flush).map_err(unwritten)
    }

    fn pass_on(&mut self, bytes: &[u8]) -> Result<(), Failed> {
        self.guard.check()?;
        self.guard.count_output(bytes.len())?;
        let written = match &mut self.compressor {
            Compressor::Plain(out) => out.write_all(bytes),
            Compressor::Gzip(encoder) => encoder.write_all(bytes),
            Compressor::Zstd(encoder) => encoder.write_all(bytes),
        };
        written.map_err(unwritten)
    }
}

impl Write for ExportOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The zip writer prints to standard error if it cannot finish as it is dropped.
        if self.failure.is_none()
            && let Err(failed) = self.pass_on(bytes)
        {
            return Err(self.failure.insert(failed).clone().into());
        }
        Ok(bytes.len())
    }

    /// Nobody reads the file before it is whole, and a flush would only weaken the compression.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
