//! The layout of EXPLAIN: fixed columns, with the body of each loop indented.

use super::Audience;
use super::encode::{integer_text, printable};
use super::printer::Printer;
use crate::error::Failed;
use crate::guard::Reservation;
use crate::rows::{Column, RowSink, Value};
use crate::text::width::display_width;

const WIDTHS: [usize; 8] = [4, 13, 4, 4, 4, 13, 2, 13];
const OPCODE: usize = 1;

/// Opcodes that jump back to the start of a loop or a subroutine.
const LOOP_ENDS: [&str; 6] = ["Next", "Prev", "VPrev", "VNext", "SorterNext", "Return"];
/// A `Goto` back to one of these closes a loop.
const LOOP_STARTS: [&str; 5] = ["Yield", "SeekLT", "SeekGT", "RowSetRead", "Rewind"];

struct Instruction {
    fields: Vec<Vec<u8>>,
    /// Loops that start here, less those that end here.
    depth_change: isize,
}

impl Instruction {
    fn is_one_of(&self, opcodes: &[&str]) -> bool {
        self.fields
            .get(OPCODE)
            .is_some_and(|own| opcodes.iter().any(|opcode| opcode.as_bytes() == own))
    }
}

pub(super) struct Bytecode<'a> {
    printer: Printer<'a>,
    audience: Audience,
    titles: Vec<Vec<u8>>,
    program: Vec<Instruction>,
    reservation: Reservation,
    bytes: usize,
}

impl<'a> Bytecode<'a> {
    pub fn new(printer: Printer<'a>, audience: Audience) -> Self {
        let reservation = printer.guard.empty_reservation();
        Self {
            printer,
            audience,
            titles: Vec::new(),
            program: Vec::new(),
            reservation,
            bytes: 0,
        }
    }

    /// Where the loop starts, if the instruction `row`, about to be added, ends one.
    fn loop_start(&self, instruction: &Instruction, row: &[Value<'_>]) -> Option<usize> {
        let number = |index: usize| row.get(index).and_then(|value| value.integer());
        let (address, p1, p2) = (number(0)?, number(2)?, number(3)?);
        // Addresses start again in each trigger's program.
        let distance = usize::try_from(address.checked_sub(p2)?).ok()?;
        let start = self.program.len().checked_sub(distance)?;
        let target = self.program.get(start)?;
        let closes_loop = instruction.is_one_of(&LOOP_ENDS) && start > 0
            || instruction.is_one_of(&["Goto"]) && (p1 != 0 || target.is_one_of(&LOOP_STARTS));
        closes_loop.then_some(start)
    }
}

fn write_heading(out: &mut Vec<u8>, titles: &[Vec<u8>]) {
    let padded =
        |(title, width): (&Vec<u8>, usize)| format!("{:width$}", String::from_utf8_lossy(title));
    let names: Vec<_> = titles.iter().zip(WIDTHS).map(padded).collect();
    let rules = Vec::from_iter(WIDTHS.iter().take(titles.len()).map(|&it| "-".repeat(it)));
    out.extend(format!("{}\n{}\n", names.join("  "), rules.join("  ")).bytes());
}

/// A field that is too wide pushes the rest along, with one space after it.
fn write_instruction(out: &mut Vec<u8>, fields: &[Vec<u8>], depth: usize) {
    for (index, (field, width)) in fields.iter().zip(WIDTHS).enumerate() {
        if index == OPCODE {
            out.resize(out.len() + 2 * depth, b' ');
        }
        out.extend_from_slice(field);
        if index + 1 < fields.len() {
            let padding = width
                .checked_sub(display_width(field))
                .map_or(1, |spare| spare + 2);
            out.resize(out.len() + padding, b' ');
        }
    }
    out.push(b'\n');
}

impl RowSink for Bytecode<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        self.titles = columns.iter().map(|column| column.name.clone()).collect();
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        let size = |value: &Value| 2 * size_of::<Vec<u8>>() + value.bytes().len();
        self.bytes += row.iter().map(size).sum::<usize>();
        self.reservation.resize(self.bytes)?;
        let field = |value: &Value<'_>| {
            let mut text = Vec::new();
            let bytes = value.bytes();
            let bytes = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
            match *value {
                Value::Integer(number) => integer_text(&mut text, number),
                _ if self.audience == Audience::Terminal => printable(&mut text, bytes),
                _ => text.extend_from_slice(bytes),
            }
            text
        };
        let mut instruction = Instruction {
            fields: row.iter().map(field).collect(),
            depth_change: 0,
        };
        if let Some(start) = self.loop_start(&instruction, row) {
            self.program[start].depth_change += 1;
            instruction.depth_change -= 1;
        }
        self.program.push(instruction);
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Failed> {
        if !self.program.is_empty() {
            write_heading(&mut self.printer.buffer, &self.titles);
        }
        let mut depth = 0usize;
        for instruction in &self.program {
            depth = depth.saturating_add_signed(instruction.depth_change);
            write_instruction(&mut self.printer.buffer, &instruction.fields, depth);
            self.printer.pass_on_if_full()?;
        }
        self.printer.pass_on()
    }
}
