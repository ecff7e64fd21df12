#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "base/diagnostic.h"
#include "exec/spill/batch_store.h"
#include "exec/spill/spill_file.h"

namespace headrace {
namespace {

std::string noise(std::size_t size) {
  std::mt19937 random(1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::string read_back(const SpillFile& file, std::uint64_t place) {
  const Buffer bytes = file.read(place);
  return {bytes.data(), bytes.size()};
}

template <class Action>
Diagnostic failure_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.diagnostic();
  }
  return {};
}

TEST(SpillSpace, FilesArePrivateAndHaveNoName) {
  const LocalFile file = SpillSpace(testing::TempDir()).create_file();
  struct stat status{};
  ASSERT_EQ(::fstat(file.descriptor(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  EXPECT_EQ(status.st_nlink, 0U);
}

TEST(SpillSpace, NamesAFolderThatItCannotUse) {
  const std::string folder = testing::TempDir() + "no-such-folder";
  const Diagnostic failure = failure_of([&] { SpillSpace(folder).create_file(); });
  EXPECT_TRUE(failure.message.contains(folder + ": No such file or directory"));
  EXPECT_EQ(failure.exit_code, ExitCode::Io);
}

TEST(SpillFile, CompressesOnlyWhatShrinks) {
  SpillSpace space(testing::TempDir());
  SpillFile file(space);
  const std::string dull(100'000, 'a');
  const std::uint64_t first = file.append(dull);
  EXPECT_LT(space.bytes_written(), 1000U);
  const std::uint64_t second = file.append(noise(100'000));
  const std::uint64_t third = file.append("");

  EXPECT_EQ(read_back(file, first), dull);
  EXPECT_EQ(read_back(file, second), noise(100'000));
  EXPECT_EQ(read_back(file, third), "");
}

TEST(SpillFile, RecordsOfAnySizeCanBeReadBetweenAppends) {
  SpillSpace space(testing::TempDir());
  SpillFile file(space);
  std::vector<std::pair<std::uint64_t, std::string>> records;
  // With its header, the first fills a chunk exactly.
  for (const std::size_t size : {131'048, 1, 70'000, 70'000, 400'000, 0, 3}) {
    records.emplace_back(file.append(noise(size)), noise(size));
    if (size >= 10) continue;
    EXPECT_EQ(read_back(file, records.back().first), noise(size));
  }
  for (const auto& [place, record] : records) EXPECT_TRUE(read_back(file, place) == record);
}

TEST(SpillFile, NoticesEveryChangedByte) {
  SpillSpace space(testing::TempDir());
  for (const std::string& record : {noise(50), std::string(5000, 'a')}) {
    // The lowest free descriptor is the one that the next file gets.
    const int descriptor = space.create_file().descriptor();
    SpillFile file(space);
    const std::uint64_t place = file.append(record);
    file.flush();
    const LocalFile same(::dup(descriptor), "the same file");
    ASSERT_EQ(same.size(), file.size());

    for (std::uint64_t offset = 0; offset < same.size(); ++offset) {
      char byte = 0;
      same.read_at(offset, &byte, 1);
      same.write_at(offset, std::string(1, static_cast<char>(byte ^ 0x10)));
      const Diagnostic failure = failure_of([&] { file.read(place); });
      EXPECT_TRUE(failure.message.contains("checksum")) << offset;
      EXPECT_TRUE(failure.message.contains(testing::TempDir()));
      same.write_at(offset, {&byte, 1});
    }
    EXPECT_EQ(read_back(file, place), record);
  }
}

TEST(BatchStore, KeepsWithinItsAccountAndItsTicketsSurviveSpilling) {
  constexpr ColumnId kColumn{0};
  SpillSpace space(testing::TempDir());
  MemoryAccount account(20'000);
  BatchStore store(space, account);
  std::vector<BatchStore::Ticket> tickets;
  for (std::int64_t number = 0; number < 5; ++number) {
    Batch batch(1000);
    batch.set(kColumn, Column::constant(Kind::Int, Value(number), 1000));
    tickets.push_back(store.put(batch));
    EXPECT_EQ(space.bytes_written() > 0, number >= 2);
  }
  EXPECT_LE(account.used(), account.limit());

  const auto last_value = [&](const Batch& batch) {
    return batch[kColumn].values<std::int64_t>()[999];
  };
  EXPECT_EQ(last_value(store.take(tickets[0])), 0);
  EXPECT_EQ(account.used(), tickets[1].bytes);
  store.spill_all();
  EXPECT_EQ(account.used(), 0U);
  for (std::int64_t number = 1; number < 5; ++number) {
    EXPECT_EQ(last_value(store.get(tickets[number])), number);
    EXPECT_EQ(last_value(store.take(tickets[number])), number);
  }
}

}  // namespace
}  // namespace headrace
