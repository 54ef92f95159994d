//! How a file is cut into pages, found from its header or, failing that, from the pages themselves.

use super::page::{Page, u16_at, u32_at};
use super::record::Encoding;
use crate::engine::inspect::Image;
use crate::error::Failed;
use crate::files::DATABASE_HEADER;
use crate::guard::Guard;

const LARGEST_PAGE: usize = 65_536;
const SMALLEST_USABLE: usize = 480;

/// The page size is judged on this many places in the file, each as long as the largest page.
const SAMPLES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub page_size: usize,
    /// The page size less the bytes reserved at the end of each page.
    pub usable: usize,
}

/// The 100 bytes at the start of the file.
pub(super) struct Header([u8; 100]);

impl Header {
    /// A header that has been overwritten reads as all zeros, which are the defaults.
    pub fn read(image: &mut dyn Image) -> Result<Self, Failed> {
        let mut bytes = [0; 100];
        image.read_at(0, &mut bytes)?;
        let has_fixed_fractions = bytes[21..24] == [64, 32, 32];
        if !bytes.starts_with(DATABASE_HEADER) && !has_fixed_fractions {
            bytes.fill(0);
        }
        Ok(Self(bytes))
    }

    fn word(&self, offset: usize) -> u32 {
        u32_at(&self.0, offset).unwrap_or(0)
    }

    fn layout(&self) -> Option<Layout> {
        let page_size = match u16_at(&self.0, 16)? {
            1 => LARGEST_PAGE,
            size => size,
        };
        Layout::new(page_size, self.0[20].into())
    }

    pub fn first_freelist_trunk(&self) -> u32 {
        self.word(32)
    }

    /// The number that `PRAGMA auto_vacuum` takes.
    pub fn auto_vacuum(&self) -> u8 {
        match (self.word(52), self.word(64)) {
            (0, _) => 0,
            (_, 0) => 1,
            _ => 2,
        }
    }

    pub fn encoding(&self) -> Encoding {
        match self.word(56) {
            2 => Encoding::Utf16Le,
            3 => Encoding::Utf16Be,
            _ => Encoding::Utf8,
        }
    }

    pub fn user_version(&self) -> i32 {
        self.word(60).cast_signed()
    }

    pub fn application_id(&self) -> i32 {
        self.word(68).cast_signed()
    }
}

impl Layout {
    const DEFAULT: Self = Self {
        page_size: 4096,
        usable: 4096,
    };

    fn new(page_size: usize, reserved: usize) -> Option<Self> {
        let usable = page_size.checked_sub(reserved)?;
        (page_size.is_power_of_two() && usable >= SMALLEST_USABLE)
            .then_some(Self { page_size, usable })
    }

    /// The layout under which most pages are sound. The header's is believed if any page is.
    pub fn detect(image: &mut dyn Image, header: &Header, guard: &Guard) -> Result<Self, Failed> {
        let samples = read_samples(image)?;
        let claimed = header.layout();
        if let Some(layout) = claimed.filter(|layout| layout.sound_pages(&samples) > 0) {
            return Ok(layout);
        }
        let mut best = (0, claimed.unwrap_or(Self::DEFAULT));
        for reserved in 0..=255 {
            guard.check()?;
            for layout in (9..=16).filter_map(|power| Self::new(1 << power, reserved)) {
                let score = layout.sound_pages(&samples);
                if score > best.0 {
                    best = (score, layout);
                }
            }
            // Few files reserve bytes, so two witnesses are enough to stop looking.
            if best.0 > 1 {
                break;
            }
        }
        Ok(best.1)
    }

    fn sound_pages(self, samples: &[Vec<u8>]) -> usize {
        let pages = samples
            .iter()
            .flat_map(|sample| sample.chunks_exact(self.page_size));
        (1..)
            .zip(pages)
            .filter(|(number, bytes)| Page::is_sound(*number, &bytes[..self.usable]))
            .count()
    }
}

fn read_samples(image: &mut dyn Image) -> Result<Vec<Vec<u8>>, Failed> {
    let blocks = image.size().div_ceil(LARGEST_PAGE as u64);
    let count = blocks.min(SAMPLES);
    (0..count)
        .map(|index| {
            let mut sample = vec![0; LARGEST_PAGE];
            image.read_at(index * blocks / count * LARGEST_PAGE as u64, &mut sample)?;
            Ok(sample)
        })
        .collect()
}
