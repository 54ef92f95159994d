//! The layout of EXPLAIN QUERY PLAN: a tree.

use std::collections::HashMap;

use super::Audience;
use super::encode::printable;
use super::printer::Printer;
use crate::error::Failed;
use crate::rows::{Column, RowSink, Value};
use crate::sql::sql;

/// Steps deeper than this are left out, as in sqlite3.
const DEEPEST: usize = 32;

struct Step {
    id: i64,
    text: Vec<u8>,
}

pub(super) struct QueryPlanTree<'a> {
    printer: Printer<'a>,
    audience: Audience,
    /// A trigger's plan has its own heading.
    heading: Option<Vec<u8>>,
    children: HashMap<i64, Vec<Step>>,
}

impl<'a> QueryPlanTree<'a> {
    pub fn new(printer: Printer<'a>, audience: Audience) -> Self {
        Self {
            printer,
            audience,
            heading: None,
            children: HashMap::new(),
        }
    }

    fn draw_tree(&mut self) {
        let heading = self.heading.take();
        if !self.children.is_empty() {
            let heading = heading.as_deref().unwrap_or(b"QUERY PLAN");
            self.printer.buffer.extend(sql!(heading, "\n"));
            self.draw_children(0, "", 1);
            self.children.clear();
        }
    }

    fn draw_children(&mut self, parent: i64, indent: &str, depth: usize) {
        let steps = self.children.remove(&parent).unwrap_or_default();
        for (index, Step { id, text }) in steps.iter().enumerate() {
            let is_last = index + 1 == steps.len();
            let branch = if is_last { "`--" } else { "|--" };
            let trunk = if is_last { "   " } else { "|  " };
            self.printer.buffer.extend(sql!(indent, branch, text, "\n"));
            if depth < DEEPEST {
                self.draw_children(*id, &[indent, trunk].concat(), depth + 1);
            }
        }
    }
}

impl RowSink for QueryPlanTree<'_> {
    fn begin(&mut self, _: &[Column]) -> Result<(), Failed> {
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        let [Value::Integer(id), Value::Integer(parent), _, detail] = *row else {
            return Ok(());
        };
        let mut text = Vec::new();
        match self.audience {
            Audience::Terminal => printable(&mut text, detail.bytes()),
            _ => text.extend_from_slice(detail.bytes()),
        }
        if let Some(heading) = text.strip_prefix(b"-- ") {
            self.draw_tree();
            self.heading = Some(heading.to_vec());
        } else {
            let siblings = self.children.entry(parent).or_default();
            siblings.push(Step { id, text });
        }
        self.printer.pass_on_if_full()
    }

    fn finish(&mut self) -> Result<(), Failed> {
        self.draw_tree();
        self.printer.pass_on()
    }
}
