//! What an automatic import tells the user.

use std::fmt::{self, Display};

use crate::error::{Failed, FailureKind};

/// One line for each guess that changed the data, and for each thing left undecided.
#[derive(Clone, Debug)]
pub(crate) struct Notes {
    file: String,
    pub lines: Vec<String>,
}

impl Notes {
    pub fn about(file: &str) -> Notes {
        Notes {
            file: file.to_owned(),
            lines: Vec::new(),
        }
    }

    pub fn say(&mut self, text: impl Display) {
        self.lines.push(format!("{}: {text}", self.file));
    }

    pub fn at(&mut self, line: u64, text: impl Display) {
        self.lines.push(format!("{}:{line}: {text}", self.file));
    }

    pub fn refusal(&self, text: impl Display) -> Failed {
        refusal(&self.file, text)
    }

    pub fn refusal_at(&self, line: u64, text: impl Display) -> Failed {
        refusal(&format!("{}:{line}", self.file), text)
    }
}

pub(crate) fn refusal(file: &str, text: impl Display) -> Failed {
    Failed::new(FailureKind::Input, format!("{file}: {text}"))
}

/// Text from the file, quoted and cut to fit in a message.
pub(crate) struct Excerpt<'a>(pub(crate) &'a str);

impl Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST: usize = 40;
        let shown: String = self.0.chars().take(MOST).collect();
        let dots = self.0.chars().nth(MOST).map_or("", |_| "...");
        write!(f, "\"{}{dots}\"", shown.replace(char::is_control, " "))
    }
}

/// `"a", "b", "c"`, cut short when there are many.
pub(crate) fn listing<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 12;
    let excerpt = |name: S| Excerpt(name.as_ref()).to_string();
    let mut shown: Vec<String> = names.into_iter().map(excerpt).collect();
    if shown.len() > MOST {
        let more = format!("and {} more", shown.len() - MOST);
        shown.splice(MOST.., [more]);
    }
    shown.join(", ")
}
