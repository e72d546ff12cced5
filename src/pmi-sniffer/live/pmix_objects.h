// Reads PMIx's objects in another process's memory. Each object points to a class that holds its name and size, even in
// a stripped library. So an object is always checked by its class, and never trusted for its address alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/memory.h"
#include "tracer/process_image.h"

namespace wireup::live {

// A copy of one object, or of a global structure.
struct PmixObject {
  Address address{};
  std::string bytes;

  template <class T>
  T at(std::size_t offset) const {
    return value_at<T>(bytes, offset).value_or(T{});
  }
};

// Finds a function or variable of PMIx, also under the name that Open MPI 4.0 gives it in the copy that it bundles.
std::optional<Module::Range> find_pmix_symbol(const Module& library, std::string_view name);

class PmixObjects {
 public:
  // Returns nothing if the process has not loaded PMIx, and an error if its objects have a layout that we do not know.
  static Result<std::optional<PmixObjects>> open(const ProcessImage& image);

  Pid pid() const { return image_->pid(); }
  const LoadedModule& library() const { return library_; }
  std::size_t object_size() const { return object_size_; }  // the offset of an object's own fields
  std::size_t item_size() const { return item_size_; }      // the offset of a list item's own fields

  Result<PmixObject> global(std::string_view symbol) const;
  Result<PmixObject> read(Address address, std::string_view class_name);
  // The objects of this class that are embedded in `owner`, in order.
  std::vector<PmixObject> members(const PmixObject& owner, std::string_view class_name);
  // The items of this class in the owner's lists. It is an error if a list changed while it was read.
  Result<std::vector<PmixObject>> items(const PmixObject& owner, std::string_view class_name);

 private:
  struct Class {
    std::string name;  // "" if the address is not that of a class
    std::size_t size = 0;
  };

  PmixObjects(const ProcessImage& image, LoadedModule library) : image_{&image}, library_{library} {}
  const Class& class_at(Address address);
  const Class& class_of(Address object);
  std::size_t size_of(std::string_view class_name);

  const ProcessImage* image_;
  LoadedModule library_;
  std::size_t class_offset_ = 0;
  std::size_t object_size_ = 0;
  std::size_t item_size_ = 0;
  std::map<Address, Class> classes_;
};

}  // namespace wireup::live
