//! SQL as text: tokens, statement boundaries and quoting. Nothing here needs the engine.

mod lexer;
mod quote;
mod splitter;
mod table_copy;
mod verb;

pub(crate) use lexer::{Token, TokenKind, first_statement, is_space, is_word_byte, tokens};
pub(crate) use quote::{quote_name, quote_text, sql, unquote, write_escaped, write_quoted};
pub(crate) use splitter::{Pending, Splitter, statement_ranges};
pub(crate) use table_copy::TableCopy;
pub(crate) use verb::{Verb, savepoint_name, words};
