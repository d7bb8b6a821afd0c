#pragma once

#include "chunk_index.hpp"
#include "element.hpp"
#include "virtual_sources.hpp"

namespace gpuvitals::detail::h5 {

/// One HDF5 dataset of images, read chunk by chunk. Any number of threads may read at once.
/// What is not chunked counts as having chunks of whole samples.
class image_array {
 public:
  /// From the quickest to the most general.
  enum class route { contiguous, indexed, raw_chunks, library };

  struct origin {
    std::string file, name;
  };

  /// Needs the lock, and check_readable first. `neighbour` is the array before this one, if there
  /// is one.
  image_array(handle dataset, origin from, bool one_sample, const image_array* neighbour)
      : origin_(std::move(from)), dataset_(std::move(dataset)) {
    const handle creation{H5Dget_create_plist(dataset_)};
    type_ = handle{H5Dget_type(dataset_)};
    element_ = element_of(type_);
    layout_ = checked(H5Pget_layout(creation));
    filters_ = filters_of(creation);
    measure(creation, one_sample);
    stored_size_ = H5Dget_storage_size(dataset_);
    file_ = raw_file_of(dataset_, neighbour != nullptr ? neighbour->file_ : nullptr);
    choose_route(creation);
    if (knows_places()) {
      // An open dataset costs HDF5 kilobytes, and there may be one for each sample.
      dataset_ = {};
      type_ = {};
    }
  }

  [[nodiscard]] const origin& from() const { return origin_; }
  [[nodiscard]] std::string place() const { return printable(origin_.file + ": " + origin_.name); }
  [[nodiscard]] const chunk_grid& grid() const { return grid_; }
  [[nodiscard]] const element& values() const { return element_; }
  [[nodiscard]] const std::vector<filter>& filters() const { return filters_; }
  [[nodiscard]] H5D_layout_t layout() const { return layout_; }
  [[nodiscard]] route way() const { return route_; }
  [[nodiscard]] std::size_t stored_size() const { return stored_size_; }

  [[nodiscard]] std::size_t samples() const { return grid_.size[0]; }
  [[nodiscard]] std::size_t sample_size() const { return size_of_row(grid_.size); }
  /// One sample's share of a chunk.
  [[nodiscard]] std::size_t piece_size() const { return size_of_row(grid_.chunk); }
  [[nodiscard]] std::size_t chunk_size() const { return grid_.chunk[0] * piece_size(); }
  /// Whether a chunk is just a row of samples.
  [[nodiscard]] bool keeps_samples_whole() const {
    return std::equal(grid_.size.begin() + 1, grid_.size.end(), grid_.chunk.begin() + 1);
  }
  /// Whether read_part works.
  [[nodiscard]] bool is_seekable() const {
    return route_ == route::contiguous || (route_ == route::indexed && filters_.empty());
  }

  /// Whether place_of and file work.
  [[nodiscard]] bool knows_places() const {
    return route_ == route::contiguous || route_ == route::indexed;
  }
  [[nodiscard]] int file() const { return file_->file.get(); }
  [[nodiscard]] chunk_place place_of(std::size_t number) const {
    if (route_ == route::indexed) return index_[number];
    return {address_ + number * sample_size(), static_cast<std::uint32_t>(sample_size())};
  }

  /// Starts to load what place_of will need. g++ would drop a call to it, as having no effect.
  [[gnu::always_inline]] void expect(std::size_t number) const {
    if (route_ == route::indexed) __builtin_prefetch(&index_[number]);
  }

  /// A whole chunk, decoded. It lasts until `decoder` is used again. Here and in read_part,
  /// `fetched` is the stored bytes if the caller has them already, and otherwise null.
  const std::byte* read_chunk(std::size_t number, const std::byte* fetched,
                              chunk_decoder& decoder) const {
    if (is_seekable()) return read_part(number, 0, chunk_size(), fetched, decoder);
    return at_chunk(number, [&]() -> const std::byte* {
      const std::span<std::byte> input = decoder.input();
      if (route_ == route::library) return read_with_library(number, input.data());
      const bool at_hand = fetched != nullptr && index_[number].size <= input.size();
      const chunk_place stored = at_hand ? index_[number] : fetch(number, input);
      if (stored.size == 0) {
        return route_ == route::indexed ? filled(input.first(chunk_size()))
                                        : read_with_library(number, input.data());
      }
      const auto decoded =
          decoder.decode(filters_, stored.skipped, {at_hand ? fetched : input.data(), stored.size});
      if (decoded.size() != chunk_size()) throw error("is corrupt: it has the wrong size");
      return decoded.data();
    });
  }

  /// Only `size` bytes of a chunk, which hold whole values.
  const std::byte* read_part(std::size_t number, std::size_t offset, std::size_t size,
                             const std::byte* fetched, chunk_decoder& decoder) const {
    const chunk_place stored = place_of(number);
    if (fetched != nullptr && stored.size == chunk_size()) return fetched;
    const std::uint64_t address = stored.address + offset;
    // The kernel copies fastest between places that are aligned alike.
    const std::size_t shift =
        (address - reinterpret_cast<std::uintptr_t>(decoder.input().data())) % 64;
    const std::span<std::byte> to = decoder.input().subspan(shift, size);
    if (stored.size == 0) return filled(to);
    return at_chunk(number, [&]() -> const std::byte* {
      if (stored.size != chunk_size()) throw error("is corrupt: it has the wrong size");
      read_at(file_->file.get(), address, to.size(), to.data());
      return to.data();
    });
  }

 private:
  [[nodiscard]] std::size_t size_of_row(const chunk_grid::axes& of) const {
    return of[1] * of[2] * of[3] * element_.size;
  }

  void measure(hid_t creation, bool one_sample) {
    extents sizes = extents_of(dataset_);
    const std::string shape = "has the shape " + shape_text(sizes);
    const std::size_t axes = sizes.size() + (one_sample ? 1 : 0);
    if (axes < 2 || axes > 4) throw error(shape + "; images have 1 to 3 axes after the samples'");
    grid_.rank = sizes.size();
    grid_.one_sample = one_sample;
    grid_.size = grid_.from_file(sizes.data(), 1);
    const double values = product(std::span{grid_.size}.subspan(1));
    if (values == 0) throw error(shape + ", so its samples are empty");
    if (values > max_sample_values) {
      throw error(shape + "; the limit is " + exact_text(max_sample_values) + " values a sample");
    }
    if (static_cast<double>(samples()) > max_samples) {
      throw error(shape + "; the limit is " + exact_text(max_samples) + " samples");
    }
    grid_.chunk = grid_.size;
    grid_.chunk[0] = 1;
    if (layout_ == H5D_VIRTUAL) {
      // Asking for one sample at a time would decode the sources' chunks over and over.
      const hsize_t most = std::min<hsize_t>(samples(), (hsize_t{1} << 28U) / sample_size());
      grid_.chunk[0] = std::max<hsize_t>(1, std::min(check_readable(dataset_), most));
    }
    if (layout_ != H5D_CHUNKED) return;
    checked(H5Pget_chunk(creation, static_cast<int>(sizes.size()), sizes.data()));
    grid_.chunk = grid_.from_file(sizes.data(), 1);
  }

  void choose_route(hid_t creation) {
    if (!element_.as_stored || !file_ || stored_size_ == 0) return;
    if (layout_ == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0) {
      address_ = H5Dget_offset(dataset_);
      if (address_ != HADDR_UNDEF && stored_size_ == samples() * sample_size())
        route_ = route::contiguous;
    }
    if (layout_ != H5D_CHUNKED) return;
    unsigned unfiltered_edges = 0;
    checked(H5Pget_chunk_opts(creation, &unfiltered_edges));
    if (unfiltered_edges != 0 || !std::ranges::all_of(filters_, &filter::is_ours)) return;
    H5D_fill_time_t when{};
    checked(H5Pget_fill_time(creation, &when));
    if (when != H5D_FILL_TIME_NEVER && H5Pget_fill_value(creation, type_, fill_.data()) < 0) {
      fill_ = {};
    }
    index_ = index_chunks(dataset_, grid_, *file_, stored_size_);
    route_ = index_.empty() ? route::raw_chunks : route::indexed;
  }

  template <class Work>
  const std::byte* at_chunk(std::size_t number, Work work) const {
    try {
      return work();
    } catch (const error& cause) {
      const char* what = layout_ == H5D_CHUNKED ? ": the chunk at " : ": the data at ";
      throw error(place() + what + grid_.text(grid_.corner(number)) + " " + cause.what());
    }
  }

  [[nodiscard]] chunk_place fetch(std::size_t number, std::span<std::byte> to) const {
    if (route_ == route::raw_chunks) {
      const library_lock lock;
      return read_stored_chunk(dataset_, grid_, number, to);
    }
    const chunk_place& stored = index_[number];
    if (stored.size > to.size()) throw error("is corrupt: it has the wrong size");
    read_at(file_->file.get(), stored.address, stored.size, to.data());
    return stored;
  }

  const std::byte* read_with_library(std::size_t number, std::byte* to) const {
    const auto at = grid_.corner(number);
    // HDF5 leaves the buffer alone where nothing was written and there is no fill value.
    std::memset(to, 0, chunk_size());
    const library_lock lock;
    read_box(dataset_, element_.as_stored ? hid_t{type_} : H5T_NATIVE_DOUBLE,
             grid_.to_file(at).data(), grid_.to_file(grid_.filled(at)).data(),
             grid_.to_file(grid_.chunk).data(), to);
    return to;
  }

  [[nodiscard]] const std::byte* filled(std::span<std::byte> to) const {
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = fill_[i & (element_.size - 1)];
    return to.data();
  }

  origin origin_;
  handle dataset_, type_;
  element element_;
  H5D_layout_t layout_ = H5D_CONTIGUOUS;
  std::vector<filter> filters_;
  chunk_grid grid_;
  std::size_t stored_size_ = 0;
  std::array<std::byte, 8> fill_{};

  route route_ = route::library;
  std::shared_ptr<const raw_file> file_;
  std::uint64_t address_ = 0;
  std::vector<chunk_place> index_;
};

}  // namespace gpuvitals::detail::h5
