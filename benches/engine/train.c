/* Runs the SQL on standard input against the database that is named, through the calls that
** litesh makes, so that the compiler learns which of the engine's paths are hot. See build.rs. */

#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

#include "../../src/engine/engine.h"

enum { MOST_VALUES = 512 };

static sqlite3 *database;
static sqlite3_stmt *insert;
static litesh_value fed[MOST_VALUES];
static int fed_count;

static void expect(int is_well) {
  if (is_well) return;
  fprintf(stderr, "%s\n", sqlite3_errmsg(database));
  exit(1);
}

static void run(const char *sql) {
  while (*sql) {
    sqlite3_stmt *statement;
    expect(sqlite3_prepare_v2(database, sql, -1, &statement, &sql) == SQLITE_OK);
    litesh_value row[MOST_VALUES];
    while (statement && sqlite3_step(statement) == SQLITE_ROW) {
      expect(litesh_read_row(statement, row, sqlite3_column_count(statement)) == SQLITE_OK);
    }
    expect(sqlite3_finalize(statement) == SQLITE_OK);
  }
}

/* run(SQL) compiles and runs it. */
static void run_function(sqlite3_context *context, int count, sqlite3_value **values) {
  run((const char *)sqlite3_value_text(values[0]));
}

/* load(SQL) compiles an INSERT for feed(). */
static void load_function(sqlite3_context *context, int count, sqlite3_value **values) {
  const char *sql = (const char *)sqlite3_value_text(values[0]);
  sqlite3_finalize(insert);
  fed_count = 0;
  expect(sqlite3_prepare_v2(database, sql, -1, &insert, 0) == SQLITE_OK);
}

static litesh_value lookalike(sqlite3_value *value) {
  /* A value's own bytes would not last until the INSERT runs. */
  static const char bytes[64] = "Only the length of this text is taken from the value.";
  litesh_value copy = {sqlite3_value_type(value), 0, {0}};
  if (copy.type == SQLITE_INTEGER) {
    copy.as.integer = sqlite3_value_int64(value);
  } else if (copy.type == SQLITE_FLOAT) {
    copy.as.real = sqlite3_value_double(value);
  } else if (copy.type != SQLITE_NULL) {
    copy.as.bytes = bytes;
    copy.length = sqlite3_value_bytes(value) % sizeof bytes;
  }
  return copy;
}

/* feed(VALUE, ...) adds a row, and runs the INSERT once it has all its rows. */
static void feed_function(sqlite3_context *context, int count, sqlite3_value **values) {
  for (int index = 0; index < count; index++) fed[fed_count++] = lookalike(values[index]);
  if (fed_count < sqlite3_bind_parameter_count(insert)) return;
  expect(litesh_bind_row(insert, fed, fed_count) == SQLITE_OK);
  expect(sqlite3_step(insert) == SQLITE_DONE);
  sqlite3_reset(insert);
  sqlite3_clear_bindings(insert);
  fed_count = 0;
}

static int allow(void *data, int action, const char *a, const char *b, const char *c, const char *d) {
  return SQLITE_OK;
}

static int carry_on(void *data) { return 0; }

int main(int count, char **arguments) {
  static char script[1 << 16];
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  expect(count == 2 && sqlite3_open_v2(arguments[1], &database, flags, 0) == SQLITE_OK);
  sqlite3_db_config(database, SQLITE_DBCONFIG_STMT_SCANSTATUS, 0, (int *)0);
  sqlite3_set_authorizer(database, allow, 0);
  sqlite3_progress_handler(database, 1000, carry_on, 0);
  sqlite3_create_function(database, "run", 1, SQLITE_UTF8, 0, run_function, 0, 0);
  sqlite3_create_function(database, "load", 1, SQLITE_UTF8, 0, load_function, 0, 0);
  sqlite3_create_function(database, "feed", -1, SQLITE_UTF8, 0, feed_function, 0, 0);
  expect(fread(script, 1, sizeof script, stdin) < sizeof script);
  run(script);
  sqlite3_finalize(insert);
  return sqlite3_close(database);
}
