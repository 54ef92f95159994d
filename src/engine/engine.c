/* The engine, and two loops over its public interface that move a whole row in one call.
** They share its translation unit, so that the calls for each value are inlined. */

#include "sqlite3.c"

#ifdef __GNUC__
#define INLINE_CALLS __attribute__((flatten))
#else
#define INLINE_CALLS
#endif

#include "engine.h"

INLINE_CALLS int litesh_read_row(sqlite3_stmt *statement, litesh_value *values, int count) {
  for (int column = 0; column < count; column++) {
    sqlite3_value *value = sqlite3_column_value(statement, column);
    litesh_value read = {sqlite3_value_type(value), 0, {0}};
    if (read.type == SQLITE_TEXT) {
      read.as.bytes = sqlite3_value_text(value);
      if (!read.as.bytes) return SQLITE_NOMEM;
      read.length = sqlite3_value_bytes(value);
    } else if (read.type == SQLITE_INTEGER) {
      read.as.integer = sqlite3_value_int64(value);
    } else if (read.type == SQLITE_FLOAT) {
      read.as.real = sqlite3_value_double(value);
    } else if (read.type == SQLITE_BLOB && (read.length = sqlite3_value_bytes(value)) > 0) {
      read.as.bytes = sqlite3_value_blob(value);
      if (!read.as.bytes) return SQLITE_NOMEM;
    }
    values[column] = read;
  }
  return SQLITE_OK;
}

INLINE_CALLS int litesh_bind_row(sqlite3_stmt *statement, const litesh_value *values, int count) {
  int code = SQLITE_OK;
  for (int number = 1; number <= count && code == SQLITE_OK; number++) {
    litesh_value value = values[number - 1];
    if (value.type == SQLITE_TEXT) {
      const char *text = value.length ? value.as.bytes : "";
      code = sqlite3_bind_text64(statement, number, text, value.length, SQLITE_STATIC, SQLITE_UTF8);
    } else if (value.type == SQLITE_INTEGER) {
      code = sqlite3_bind_int64(statement, number, value.as.integer);
    } else if (value.type == SQLITE_FLOAT) {
      code = sqlite3_bind_double(statement, number, value.as.real);
    } else if (value.type == SQLITE_BLOB) {
      const void *blob = value.length ? value.as.bytes : "";
      code = sqlite3_bind_blob64(statement, number, blob, value.length, SQLITE_STATIC);
    }
  }
  return code;
}
