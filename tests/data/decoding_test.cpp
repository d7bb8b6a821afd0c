// The paths that go round the HDF5 library must agree with it.

#include <lzf.h>
#include <rapidcheck.h>

#include <random>

#include "files.hpp"

using namespace testing;

namespace {

/// Seeded, so that a failure comes back. RC_PARAMS="max_success=5000 seed=7" looks further.
template <class Property>
void check_property(Property property) {
  ::setenv("RC_PARAMS", "seed=1 noshrink=1 max_success=500", 0);
  CHECK(rc::check(property));
}

std::size_t pick(std::size_t least, std::size_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}
bool one_in(std::size_t cases) { return pick(1, cases) == 1; }

/// As h5py writes it, by the reference library.
void register_reference_lzf() {
  const auto filter = [](unsigned flags, std::size_t, const unsigned*, std::size_t size,
                         std::size_t* capacity, void** buffer) -> std::size_t {
    const bool reading = (flags & H5Z_FLAG_REVERSE) != 0;
    const auto given = static_cast<unsigned>(size), room = reading ? given * 88 : given;
    void* to = H5allocate_memory(room, false);
    const unsigned made = (reading ? lzf_decompress : lzf_compress)(*buffer, given, to, room);
    H5free_memory(made == 0 ? to : std::exchange(*buffer, to));
    if (made != 0) *capacity = room;
    return made;
  };
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, h5::lzf_filter, 1, 1, "lzf", nullptr, nullptr, filter};
  checked(H5Zregister(&lzf));
}

handle half_type() {
  handle type{H5Tcopy(H5T_IEEE_F32LE)};
  checked(H5Tset_fields(type, 15, 10, 5, 0, 10));
  checked(H5Tset_size(type, 2));
  checked(H5Tset_ebias(type, 15));
  return type;
}

handle any_type() {
  const std::array known{H5T_STD_U8LE,   H5T_STD_I8LE,  H5T_STD_U16LE, H5T_STD_I16LE,
                         H5T_STD_U32LE,  H5T_STD_I32LE, H5T_STD_U64LE, H5T_STD_I64LE,
                         H5T_IEEE_F32LE, H5T_IEEE_F64LE};
  const std::size_t choice = pick(0, known.size());
  handle type = choice == known.size() ? half_type() : handle{H5Tcopy(known[choice])};
  if (one_in(3)) checked(H5Tset_order(type, H5T_ORDER_BE));
  if (H5Tget_class(type) == H5T_INTEGER && one_in(12)) checked(H5Tset_precision(type, 7));
  return type;
}

void add_any_filters(hid_t creation) {
  for (std::size_t left = pick(0, 3); left > 0; --left) {
    const std::size_t choice = pick(0, 3);
    if (choice == 0) checked(H5Pset_shuffle(creation));
    if (choice == 1) checked(H5Pset_deflate(creation, static_cast<unsigned>(pick(0, 9))));
    if (choice == 2) checked(H5Pset_fletcher32(creation));
    if (choice == 3)
      checked(H5Pset_filter(creation, h5::lzf_filter, H5Z_FLAG_OPTIONAL, 0, nullptr));
  }
}

/// Runs and noise, so that a filter is used on some chunks and skipped on others.
std::vector<double> any_values(const extents& sizes, hid_t type) {
  std::mt19937_64 random{pick(0, 1 << 30)};
  const double range = std::min(1e15, std::pow(2.0, 8.0 * static_cast<double>(H5Tget_size(type))));
  const std::size_t run = pick(1, 12);
  std::vector<double> values = pattern(sizes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double fresh = std::uniform_real_distribution{-range / 2, range * 0.99}(random);
    values[i] = i % run == 0 ? fresh : values[i - 1];
  }
  return values;
}

void write_any_file(const std::string& path) {
  const handle type = any_type();
  storage how{.type = type};
  extents sizes{pick(1, 40)};
  for (std::size_t axes = pick(1, 3); axes > 0; --axes) sizes.push_back(pick(1, 9));
  const bool chunked = !one_in(6), whole_samples = one_in(3);
  for (std::size_t axis = 0; chunked && axis < sizes.size(); ++axis) {
    const bool grows = one_in(5);
    how.most.push_back(grows ? H5S_UNLIMITED : sizes[axis]);
    how.chunk.push_back(whole_samples && axis > 0 ? sizes[axis]
                                                  : pick(1, sizes[axis] + (grows ? 3 : 0)));
  }
  how.adjust = [&](hid_t creation) {
    const double fill = 7;
    if (one_in(2)) checked(H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &fill));
    if (one_in(4)) checked(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED));
    if (chunked) add_any_filters(creation);
  };
  const handle creation{H5Pcreate(H5P_FILE_CREATE)}, access{H5Pcreate(H5P_FILE_ACCESS)};
  if (one_in(4)) checked(H5Pset_userblock(creation, 512));
  if (one_in(2)) checked(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
  const new_file file{path, creation, access};
  const handle images = file.create("images", sizes, how);
  file.labels("labels", sizes[0]);

  extents start(sizes.size()), count = sizes;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (one_in(6)) count[axis] -= start[axis] = pick(0, sizes[axis] - 1);
  }
  const handle space{H5Dget_space(images)};
  checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  checked(H5Dwrite(images, H5T_NATIVE_DOUBLE, space, space, H5P_DEFAULT,
                   any_values(sizes, type).data()));
}

std::vector<float> read_by_library(const std::string& path) {
  const handle file{H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)};
  const handle images{H5Dopen2(file, "images", H5P_DEFAULT)};
  std::vector<double> values(pattern(h5::extents_of(images)).size());
  checked(H5Dread(images, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return as_floats(values);
}

}  // namespace

TEST_CASE("any shape, chunking, type and filters load as H5Dread reads them") {
  register_reference_lzf();
  const scratch_folder folder;
  std::map<route, int> taken;
  check_property([&] {
    const std::string path = folder / "any.h5";
    write_any_file(path);
    const data::dataset source{path, {.images = "images", .channels = data::channel_axis::first}};
    ++taken[route_of(source)];
    const loaded all{source,
                     {.batch = static_cast<int>(pick(1, 12)),
                      .workers = static_cast<int>(pick(0, 3)),
                      .cache = source.decoded_size() * (static_cast<double>(pick(0, 2)) / 2),
                      .order = static_cast<data::sample_order>(pick(0, 2)),
                      .window = source.decoded_size() / 4}};
    RC_ASSERT(all.images == read_by_library(path));
  });
  CHECK(taken.size() == 4);
  CHECK(taken[route::indexed] > taken[route::raw_chunks] + taken[route::library]);
}

TEST_CASE("lzf agrees with the reference library, on damaged input too") {
  check_property([] {
    std::mt19937_64 random{pick(0, 1 << 30)};
    std::vector<std::byte> plain(pick(1, 3000)), packed(4000);
    const std::size_t period = pick(1, 40), noise = pick(2, 400);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      plain[i] = i < period || random() % noise == 0 ? static_cast<std::byte>(random())
                                                     : plain[i - period];
    }
    const auto size = [](const auto& bytes) { return static_cast<unsigned>(bytes.size()); };
    packed.resize(lzf_compress(plain.data(), size(plain), packed.data(), size(packed)));
    if (one_in(3)) packed[random() % packed.size()] = static_cast<std::byte>(random());
    if (one_in(4)) packed.resize(pick(1, packed.size()));
    packed.shrink_to_fit();
    std::vector<std::byte> ours(plain.size() + pick(0, 1) * 100), theirs(ours.size());
    ours.resize(h5::decode_lzf(packed, ours));
    theirs.resize(lzf_decompress(packed.data(), size(packed), theirs.data(), size(theirs)));
    RC_ASSERT(bool{ours == theirs});
  });
}

TEST_CASE("every float16 becomes the float that HDF5 makes of it") {
  std::vector<std::uint16_t> halves(65536);
  std::iota(halves.begin(), halves.end(), 0);
  std::vector<float> ours(halves.size()), theirs(halves.size());
  h5::converter_for<h5::float16>(false)(reinterpret_cast<std::byte*>(halves.data()), 1,
                                        halves.size(), {}, ours.data());
  std::memcpy(theirs.data(), halves.data(), 2 * halves.size());
  checked(H5Tconvert(half_type(), H5T_NATIVE_FLOAT, halves.size(), theirs.data(), nullptr,
                     H5P_DEFAULT));
  CHECK(std::equal(ours.begin(), ours.end(), theirs.begin(),
                   [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }));
}

TEST_CASE("a batch too large for the processor's cache has the same values") {
  const scratch_folder folder;
  const extents sizes{32, 1, 257, 257};  // Odd, so that samples start all over a cache line.
  REQUIRE(h5::is_past_cache(32 * 257 * 257));
  const data::dataset source{labelled_file(folder / "large.h5", sizes)};
  CHECK(loaded{source}.images == as_floats(pattern(sizes)));
}

TEST_CASE("a sample too large for the processor's cache has the same values") {
  const scratch_folder folder;
  const extents sizes{5, 3, 129, 131};
  for (const extents& chunk : {extents{}, extents{2, 3, 129, 131}}) {
    const data::dataset source{
        labelled_file(folder / "large.h5", sizes, {.type = H5T_IEEE_F64LE, .chunk = chunk})};
    CHECK(loaded{source, {.batch = 3, .workers = 0}}.images == as_floats(pattern(sizes)));
  }
}

TEST_CASE("a tree of several levels is indexed, also when attributes have moved the header") {
  const scratch_folder folder;
  const extents sizes{9000, 4};
  for (const unsigned order : {0U, unsigned{H5P_CRT_ORDER_TRACKED}}) {
    {
      // With a user block, no other way to an index is open.
      const handle creation{H5Pcreate(H5P_FILE_CREATE)};
      checked(H5Pset_userblock(creation, 1024));
      const new_file file{folder / "many.h5", creation};
      file.images("images", sizes, {.chunk = {1, 4}, .adjust = [&](hid_t how) {
                                      H5Pset_attr_creation_order(how, order);
                                    }});
      file.labels("labels", sizes[0]);
      for (const char* name : {"a", "b", "c", "d", "e", "f", "g"}) {
        const handle attribute{H5Acreate_by_name(file, "images", name, H5T_IEEE_F64LE,
                                                 handle{H5Screate(H5S_SCALAR)}, H5P_DEFAULT,
                                                 H5P_DEFAULT, H5P_DEFAULT)};
      }
    }
    const data::dataset source{folder / "many.h5"};
    CHECK(route_of(source) == route::indexed);
    CHECK(loaded{source}.images == as_floats(pattern(sizes)));
  }
}

TEST_CASE("what only HDF5 can decode is left to it") {
  const scratch_folder folder;
  const extents sizes{10, 3, 5, 6};
  storage how{.type = H5T_STD_I16LE, .chunk = {4, 2, 5, 4}};
  SUBCASE("scale-offset") {
    how.adjust = [](hid_t creation) { H5Pset_scaleoffset(creation, H5Z_SO_INT, 0); };
  }
  SUBCASE("edge chunks without their filters") {
    how.gzip = true;
    how.adjust = [](hid_t creation) {
      H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    };
  }
  SUBCASE("compact") {
    how = {.adjust = [](hid_t creation) { H5Pset_layout(creation, H5D_COMPACT); }};
  }
  SUBCASE("in a raw file of its own") {
    how = {.adjust = [&](hid_t creation) {
      H5Pset_external(creation, (folder / "raw").c_str(), 0, H5F_UNLIMITED);
    }};
  }
  const data::dataset source{labelled_file(folder / "odd.h5", sizes, how)};
  CHECK(route_of(source) == route::library);
  CHECK(loaded{source, {.batch = 3, .workers = 3}}.images == as_floats(pattern(sizes)));
}
