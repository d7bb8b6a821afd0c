#include "database.hpp"

#include <sqlite3.h>

#include <array>
#include <filesystem>
#include <fstream>

#include <gpuvitals/detail/text/text.hpp>
#include <gpuvitals/error.hpp>

#include "readers/scan.hpp"

namespace gpuvitals::detail::tool {
namespace {

constexpr const char* database_in_use =
    "the database is locked, or its writing was interrupted; let the export finish, or make it "
    "again";

void check_sqlite(int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  if (status == SQLITE_NOMEM) throw std::bad_alloc{};
  // To undo an interrupted change, SQLite would have to write.
  if (status == SQLITE_BUSY || status == SQLITE_LOCKED || status == SQLITE_READONLY)
    throw error(database_in_use);
  throw error(std::string("the database is damaged or cannot be read (") + sqlite3_errstr(status) +
              "); export it again");
}

/// Checks the file's header, and gives the URI to open it by.
std::string database_uri(const std::string& path) {
  std::array<char, 100> header{};
  std::ifstream{path, std::ios::binary}.read(header.data(), header.size());
  if (std::string_view{header.data(), sqlite_magic.size()} != sqlite_magic)
    throw error("a database cannot be read from a pipe or with gzip; give the plain file");
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes; ++i)
      value = value << 8U | static_cast<unsigned char>(header[at + i]);
    return value;
  };
  std::error_code problem;
  const std::string whole = std::filesystem::canonical(path, problem);
  const std::uint64_t page = number(16, 2) == 1 ? 65536 : number(16, 2), pages = number(28, 4);
  if (std::filesystem::file_size(whole, problem) < std::max<std::uint64_t>(page * pages, 512))
    throw error("the database is cut off; copy or export it again");

  // Even to read a database with a write-ahead log, SQLite makes files, unless it is immutable.
  const bool logged = number(18, 1) == 2;
  if (std::filesystem::file_size(whole + "-wal", problem) > 0 && !problem)
    throw error(database_in_use);
  std::string uri = "file:";
  for (const char c : whole)
    uri += c == '%' ? "%25" : c == '?' ? "%3F" : c == '#' ? "%23" : std::string{c};
  return uri + (logged ? "?immutable=1" : "?mode=ro");
}

}  // namespace

database_query::database_query(sqlite3* connection, const std::string& sql)
    : statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  check_sqlite(sqlite3_prepare_v2(connection, sql.c_str(), -1, &prepared, nullptr));
  statement_.reset(prepared);
}

bool database_query::next() {
  const int status = sqlite3_step(statement_.get());
  check_sqlite(status);
  return status == SQLITE_ROW;
}

void database_query::restart(std::int64_t parameter) {
  sqlite3_reset(statement_.get());
  sqlite3_bind_int64(statement_.get(), 1, parameter);
}

std::int64_t database_query::integer_or_least(int column) const {
  sqlite3_value* const cell = sqlite3_column_value(statement_.get(), column);
  return sqlite3_value_type(cell) == SQLITE_INTEGER ? sqlite3_value_int64(cell) : INT64_MIN;
}

std::string_view database_query::text(int column) const {
  const unsigned char* const cell = sqlite3_column_text(statement_.get(), column);
  return cell != nullptr ? reinterpret_cast<const char*>(cell) : "";
}

database::database(const std::string& path) : connection_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(database_uri(path).c_str(), &opened,
                      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check_sqlite(status);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, 64 << 20);
  check_sqlite(
      sqlite3_exec(opened, "PRAGMA trusted_schema = OFF; BEGIN", nullptr, nullptr, nullptr));
  // Views and virtual tables, which have no pages, could run anything for any time.
  database_query listed{opened,
                        "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"};
  while (listed.next()) tables_.emplace(listed.text(0));
}

database_query database::select(const std::string& table, const std::vector<std::string>& columns,
                                const std::string& rest) const {
  if (!has_table(table)) return {connection_.get(), "SELECT 0 WHERE 0"};
  std::set<std::string> present;
  database_query described{connection_.get(), "PRAGMA table_info(" + table + ")"};
  while (described.next()) present.insert(lower_case(described.text(1)));
  std::string list;
  for (std::string column : columns) {
    const bool optional = column.ends_with('?');
    if (optional) column.pop_back();
    const bool found = present.contains(lower_case(column));
    if (!found && !optional) throw error(("its table " + table).append(" has no column " + column));
    append_item(list, found ? '[' + column + ']' : "NULL");
  }
  return {connection_.get(), "SELECT " + list + " FROM " + table + " " + rest};
}

}  // namespace gpuvitals::detail::tool
