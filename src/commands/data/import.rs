//! `.import`

use std::path::{Path, PathBuf};

use super::import_arguments::{Arguments, Notation, require_ascii};
use crate::commands::{Call, Flow, Word, misuse};
use crate::context::{Context, Origin};
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::files::{self, Replacement};
use crate::formats::{Dialect, Input, table_name_for};
use crate::load::{Event, Files, Imported, PlainOptions, import_auto, import_plain};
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
    let matches = matches(context, file, guesses)?;
    let table = match arguments.table {
        Some(table) => table.bytes().to_vec(),
        None if matches.is_empty()
            && names_a_file(file)
            && (guesses || is_binary_file(context, file)) =>
        {
            table_name_for(&file.path()).into()
        }
        None => return Err(missing("TABLE")),
    };
    let target = Target {
        schema: arguments.schema.map(|schema| schema.bytes().to_vec()),
        table,
    };
    let dialect = dialect(context, &arguments)?;
    let guard = std::sync::Arc::clone(context.guard());
    let open_match = |path: &Path| Input::file(&guard, path);
    let files = if matches.is_empty() {
        let mut input = open(context, call, file)?;
        if !guesses && !input.is_binary()? {
            return plain(context, input, &target, &arguments, dialect);
        }
        Files::One(input)
    } else {
        Files::Several(&matches, &open_match)
    };
    let target = match arguments.table {
        Some(_) => with_schema(context.database()?, target),
        None => target,
    };
    // Whoever skips rows by sqlite3's habit means the header.
    if !arguments.is_auto && arguments.options.skip > Some(0) && target.exists(context.database()?)
    {
        arguments.options.skips_header = true;
    }
    auto(context, files, &target, arguments, is_by_hand)
}

/// The files that a glob names. None if `file` is no glob, or a file has just that name.
fn matches(context: &Context, file: &Word, guesses: bool) -> Result<Vec<PathBuf>, Failed> {
    let (guard, path) = (context.guard(), file.path());
    if !names_a_file(file) || !files::is_pattern(&path) || files::metadata(guard, &path).is_ok() {
        return Ok(Vec::new());
    }
    match files::matching(guard, &path) {
        // A plain import then fails as sqlite3's does.
        found if !guesses => Ok(found.unwrap_or_default()),
        Ok(found) if found.is_empty() => Err(misuse(format!("no file matches \"{file}\""))),
        found => found,
    }
}

/// Reads `temp.name` as a table in that schema, unless a table has just that name.
fn with_schema(database: &Database, target: Target) -> Target {
    let Some(dot) = target.table.iter().position(|&byte| byte == b'.') else {
        return target;
    };
    let (schema, table) = (&target.table[..dot], &target.table[dot + 1..]);
    let mut known = database.schemas().into_iter().chain([b"temp".to_vec()]);
    let is_schema = known.any(|known| known.eq_ignore_ascii_case(schema));
    if !is_schema || target.schema.is_some() || table.is_empty() || target.exists(database) {
        return target;
    }
    Target {
        schema: Some(schema.to_vec()),
        table: table.to_vec(),
    }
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
        files::metadata(context.guard(), &file.path()).is_ok_and(|file| file.is_file());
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
    files: Files,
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
    let named = arguments
        .file
        .filter(|it| names_a_file(it))
        .map(|it| it.path().into_owned());
    let sources = match &files {
        Files::One(_) => named.as_slice(),
        Files::Several(paths, _) => paths,
    };
    for source in sources {
        if let Some(rejects) = &rejects
            && same_file(&guard.confine(rejects)?, &guard.confine(source)?)
        {
            return Err(misuse("--rejects must not name the file that is imported"));
        }
    }
    let rejects = rejects
        .as_ref()
        .map(|path| Replacement::begin(context.guard(), path))
        .transpose()?;
    let imported = import_auto(context.database()?, files, target, options, rejects)?;
    imported.notes.iter().for_each(|note| context.warn(note));
    if options.dry_run {
        show_plan(context, target, &imported)?;
    } else if is_by_hand || arguments.verbosity > 0 {
        context.print(sql!("Imported ", outcome(target, &imported)))?;
    } else if imported.upserted.is_some() {
        context.warn(sql!("Imported ", outcome(target, &imported)));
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
        quote_name(&target.table),
        imported
            .upserted
            .map(|counts| format!(": {counts}"))
            .unwrap_or_default()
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
