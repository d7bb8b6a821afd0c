#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace gpuvitals::detail::tool {

inline constexpr std::string_view sqlite_magic = "SQLite format 3";

/// A query, at one of its rows.
class database_query {
 public:
  database_query(sqlite3* connection, const std::string& sql);

  /// False at the end.
  bool next();

  /// Starts again, with this as its parameter.
  void restart(std::int64_t parameter);

  /// Empty unless the cell holds a whole number, small enough that sums of two fit.
  [[nodiscard]] std::optional<std::int64_t> whole(int column) const {
    constexpr std::int64_t largest = 4'000'000'000'000'000'000;
    const std::int64_t value = integer_or_least(column);
    return value > -largest && value < largest ? std::optional{value} : std::nullopt;
  }
  [[nodiscard]] std::string_view text(int column) const;

 private:
  /// To return an optional from a call, g++ goes through memory in a way that stalls the CPU.
  [[nodiscard]] std::int64_t integer_or_least(int column) const;

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// An SQLite file, read without changing it or making any file beside it. Throws if it is cut off,
/// damaged or locked.
class database {
 public:
  explicit database(const std::string& path);

  [[nodiscard]] bool has_table(const std::string& name) const { return tables_.contains(name); }

  /// A table that is absent has no rows. A column that is absent is an error, or is null if its
  /// name ends in '?'. `rest` ends the statement.
  [[nodiscard]] database_query select(const std::string& table,
                                      const std::vector<std::string>& columns,
                                      const std::string& rest = "") const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::set<std::string> tables_;
};

}  // namespace gpuvitals::detail::tool
