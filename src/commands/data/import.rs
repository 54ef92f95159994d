//! `.import`

use super::import_arguments::{Arguments, Notation, require_ascii};
use crate::commands::{Call, Flow, Word, misuse};
use crate::context::{Context, Origin};
use crate::error::{Failed, FailureKind};
use crate::files::Replacement;
use crate::formats::{Dialect, Input, table_name_for};
use crate::load::{Event, Imported, PlainOptions, import_auto, import_plain};
use crate::os::same_file;
use crate::render::{self, Mode, Quote, Spec, c_string};
use crate::schema::Target;
use crate::sql::{quote_name, sql};
use crate::text::counted;

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let mut arguments = Arguments::parse(call)?;
    let missing = |what| misuse(format!("Missing {what} argument\n")).located();
    let file = arguments.file.ok_or_else(|| missing("FILE"))?;
    let is_by_hand = call.is_typed();
    let guesses = arguments.is_auto
        || (is_by_hand && !arguments.names_a_dialect() && !has_chosen_format(context));
    let table = match arguments.table {
        Some(table) => table.bytes().to_vec(),
        None if names_a_file(file) && (guesses || is_binary_file(context, file)) => {
            table_name_for(&file.path()).into()
        }
        None => return Err(missing("TABLE")),
    };
    let target = Target {
        schema: arguments.schema.map(|schema| schema.bytes().to_vec()),
        table,
    };
    let dialect = dialect(context, &arguments)?;
    let mut input = open(context, call, file)?;
    if !guesses && !input.is_binary()? {
        return plain(context, input, &target, &arguments, dialect);
    }
    // Whoever skips rows by sqlite3's habit means the header.
    if !arguments.is_auto && arguments.options.skip > Some(0) && target.exists(context.database()?)
    {
        arguments.options.skips_header = true;
    }
    auto(context, input, &target, arguments, is_by_hand)
}

fn has_chosen_format(context: &Context) -> bool {
    let spec = &context.shell.format.spec;
    matches!(spec.mode, Mode::Csv | Mode::Tabs | Mode::Ascii)
        || !matches!(&spec.column_separator[..], b"" | b"|" | b": ")
}

fn names_a_file(file: &Word) -> bool {
    !matches!(file.bytes(), [b'|', ..] | [b'<', b'<', _, ..] | [b'-'])
}

fn is_binary_file(context: &Context, file: &Word) -> bool {
    let is_regular =
        crate::files::metadata(context.guard(), &file.path()).is_ok_and(|file| file.is_file());
    is_regular
        && Input::file(context.guard(), &file.path())
            .and_then(|mut input| input.is_binary())
            .unwrap_or(false)
}

fn open(context: &mut Context, call: &mut Call<'_>, file: &Word) -> Result<Input, Failed> {
    match file.bytes() {
        command @ [b'|', ..] => Input::command(context.guard(), command),
        b"-" => Input::standard_input(context.guard()),
        [b'<', b'<', label @ ..] if !label.is_empty() => inline(context, call, label),
        name => Input::file(context.guard(), &file.path()).map_err(|failed| {
            let cause = if file.path().is_dir() {
                ": it is a folder"
            } else {
                ""
            };
            let message = sql!("cannot open \"", name, "\"", cause);
            failed.unless_stop(|failed| failed.reworded(message).located())
        }),
    }
}

fn inline(context: &mut Context, call: &mut Call<'_>, label: &[u8]) -> Result<Input, Failed> {
    let line = call.input.line_number();
    let (text, is_ended) = call.lines_until(context, label)?;
    let message = sql!("Content terminator \"", label, "\" not found.");
    match call.input.origin() {
        origin if is_ended => Ok(Input::inline(origin.name().to_owned(), line + 1, text)),
        // The input has moved on to its end, but the fault is the command's.
        Origin::StandardInput => Err(Failed::usage(sql!(format!("line {line}: "), message))),
        _ => Err(Failed::usage(message).located()),
    }
}

/// An option wins over the output mode, of whose separators only the first byte counts.
fn dialect(context: &Context, arguments: &Arguments) -> Result<Dialect, Failed> {
    let (spec, options) = (&context.shell.format.spec, &arguments.options);
    let of_mode = || {
        let column = spec.column_separator.first().copied().unwrap_or(b',');
        (column, spec.row_separator.first().copied().unwrap_or(b'\n'))
    };
    let (column, row) = arguments
        .first_notation
        .map_or_else(of_mode, Notation::separators);
    let column = require_ascii(options.column_separator.unwrap_or(column), "column")?;
    let row = require_ascii(options.row_separator.unwrap_or(row), "row")?;
    let by_mode = if spec.mode == Mode::Ascii {
        Notation::Ascii
    } else {
        Notation::Csv
    };
    Ok(match arguments.notation.unwrap_or(by_mode) {
        Notation::Ascii => Dialect::raw(column, row),
        Notation::Csv => {
            let row = if row == b'\r' { b'\n' } else { row };
            Dialect {
                escape: options.escape,
                quoted_escape: options.quoted_escape,
                ..Dialect::csv(column, row)
            }
        }
    })
}

fn plain(
    context: &Context,
    input: Input,
    target: &Target,
    arguments: &Arguments,
    dialect: Dialect,
) -> Result<Flow, Failed> {
    let verbosity = arguments.verbosity;
    if verbosity > 0 {
        context.print(sql!(
            "Column separator ",
            shown(dialect.column),
            ", row separator ",
            shown(dialect.row)
        ))?;
    }
    let skip_empty_rows = context.shell.format.spec.mode == Mode::Ascii;
    let options = PlainOptions {
        dialect,
        skip_rows: arguments.options.skip.unwrap_or(0),
        skip_empty_rows,
        stops_at_refusal: context.shell.switches.bail,
    };
    let tally = import_plain(
        context.database()?,
        input,
        target,
        options,
        &mut |event| match event {
            Event::Warning(text) => {
                context.warn(text);
                Ok(())
            }
            Event::Creating(statement) if verbosity > 0 => context.print(statement),
            Event::Inserting(statement) if verbosity > 1 => {
                context.print(sql!("Insert using: ", statement))
            }
            _ => Ok(()),
        },
    )?;
    if verbosity > 0 {
        context.print(format!(
            "Added {} rows with {} errors using {} lines of input",
            tally.added, tally.refused, tally.lines
        ))?;
    }
    if tally.refused > 0 || tally.has_open_quote {
        return Err(Failed::new(
            FailureKind::Input,
            "some rows were not imported as they stand",
        )
        .silent());
    }
    Ok(Flow::Continue)
}

fn shown(separator: u8) -> Vec<u8> {
    let mut text = Vec::new();
    c_string(&mut text, &[separator]);
    if separator == 0x7f {
        b"\"\\177\"".to_vec()
    } else {
        text
    }
}

fn auto(
    context: &Context,
    input: Input,
    target: &Target,
    mut arguments: Arguments,
    is_by_hand: bool,
) -> Result<Flow, Failed> {
    let options = &mut arguments.options;
    if let Some((column, row)) = arguments.first_notation.map(Notation::separators) {
        options.column_separator.get_or_insert(column);
        options.row_separator = options.row_separator.or((row != b'\n').then_some(row));
    }
    let rejects = arguments.rejects.map(Word::path);
    let guard = context.guard();
    if let (Some(rejects), Some(file)) = (&rejects, arguments.file.filter(|it| names_a_file(it)))
        && same_file(&guard.confine(rejects)?, &guard.confine(&file.path())?)
    {
        return Err(misuse("--rejects must not name the file that is imported"));
    }
    let rejects = rejects
        .as_ref()
        .map(|path| Replacement::begin(context.guard(), path))
        .transpose()?;
    let imported = import_auto(context.database()?, input, target, options, rejects)?;
    imported.notes.iter().for_each(|note| context.warn(note));
    if options.dry_run {
        show_plan(context, target, &imported)?;
    } else if is_by_hand || arguments.verbosity > 0 {
        context.print(sql!("Imported ", outcome(target, &imported)))?;
    }
    Ok(Flow::Continue)
}

fn outcome(target: &Target, imported: &Imported) -> Vec<u8> {
    let table = if imported.create_statement.is_some() {
        " into the new table "
    } else {
        " into "
    };
    sql!(
        counted(imported.rows, "row"),
        table,
        quote_name(&target.table)
    )
}

fn show_plan(context: &Context, target: &Target, imported: &Imported) -> Result<(), Failed> {
    imported
        .create_statement
        .iter()
        .try_for_each(|create| context.print(sql!(create, ";")))?;
    let mut null = String::new();
    let spec = Spec {
        quote: Quote::Relaxed,
        limits: render::Limits::ON.chosen(),
        ..Spec::new(Mode::QuotedBox, &mut null)
    };
    let mut out = context.out();
    let mut table = render::sink(&spec, &null, &mut out, context.guard());
    table.begin(&imported.columns)?;
    imported.preview.try_for_each(|row| table.row(row))?;
    table.finish()?;
    context.print(sql!("Dry run: would import ", outcome(target, imported)))
}
