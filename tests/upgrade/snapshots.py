"""Snapshots of a site's database rows and stored files, read without application code."""

import hashlib
import json
from contextlib import suppress

# Framework state and worker heartbeats. Job rows are checked by running the jobs.
IGNORED_TABLE_PREFIXES = ("auth_permission", "axes_", "django_", "jobs_", "sqlite_")


def list_columns(site):
    """Return the (table, column) pairs of `site`'s database, in definition order."""
    if "DATABASE_URL" in site.environment:
        return site.query(
            "SELECT table_name, column_name FROM information_schema.columns "
            "WHERE table_schema = 'public' ORDER BY table_name, ordinal_position"
        )
    return site.query(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table'"
    )


def read_tables(site):
    """Return each database table of `site` as a list of {column: value} rows."""
    columns_by_table = {}
    for table, column in list_columns(site):
        if not table.startswith(IGNORED_TABLE_PREFIXES):
            columns_by_table.setdefault(table, []).append(column)
    tables = {}
    for table, columns in columns_by_table.items():
        select_list = ", ".join(f'"{column}"' for column in columns)
        rows = site.query(f'SELECT {select_list} FROM "{table}"')
        tables[table] = [dict(zip(columns, map(parse_value, row), strict=True)) for row in rows]
    return tables


def parse_value(value):
    """Decode `value` if it is a JSON object or array, which SQLite returns as text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def hash_files(site):
    directory = site.data / "files"
    return {
        path.relative_to(directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in directory.rglob("*")
        if path.is_file()
    }


def contains_value(actual, expected):
    """Return whether `actual` equals `expected`, ignoring extra keys in `actual` at any depth."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(key in actual and contains_value(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list):
        is_same_length = len(actual) == len(expected)
        return is_same_length and all(map(contains_value, actual, expected, strict=True))
    return actual == expected


def find_changed_columns(expected_tables, actual_tables):
    """Return `table.column` for each column that lost a value, and `table` if it lost a row.

    Added tables, columns and rows are allowed. A column counts as renamed if an added column
    holds all of its values.
    """
    changed = set()
    for table, expected_rows in expected_tables.items():
        if not expected_rows:
            continue
        columns = list(expected_rows[0])
        primary_key = "id" if "id" in columns else columns[0]
        rows_by_key = {row[primary_key]: row for row in actual_tables.get(table, [])}
        actual_rows = [rows_by_key.get(row[primary_key]) for row in expected_rows]
        if None in actual_rows:
            changed.add(table)
            continue
        added_columns = actual_rows[0].keys() - set(columns)
        for column in columns:
            expected = [row[column] for row in expected_rows]
            candidates = [column] if column in actual_rows[0] else added_columns
            if not any(contains_value([r[c] for r in actual_rows], expected) for c in candidates):
                changed.add(f"{table}.{column}")
    return changed
