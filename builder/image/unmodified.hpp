// NVIDIA's licences allow its libraries to be passed on only unmodified, and gpuenv edits their run paths. So
// a pack carries them as they came, with the edits beside them for its unpacker. An image that is to be
// redistributable has no such moment. Its libraries keep their DT_RUNPATH, which inherits nothing from the
// interpreter, so they find each other through one folder of links on LD_LIBRARY_PATH.
#pragma once

#include "image/entry.hpp"
#include "link/plan.hpp"
#include "prefix/item.hpp"
#include "store/originals.hpp"

namespace gpuenv::image {

struct Unmodified {
    store::Original original;
    elf::Writes edits; ///< what makes the prefix's file of the original
};
using UnmodifiedFiles = std::map<const link::Node*, Unmodified>;

/// NVIDIA's binaries that a prefix at `location` would not have as they came.
std::vector<const link::Node*> edited_nvidia_files(const link::Environment& environment,
                                                   const prefix::Location& location);

UnmodifiedFiles restore(const std::vector<const link::Node*>& files,
                        const std::function<store::Originals(const link::Package&)>& originals_of);

/// Makes the entry of a file in the store one of the file as it came.
void show_original(const store::Original& original, Entry& entry);

constexpr std::string_view library_links = "libexec/nvidia";
/// The contents of that folder: NVIDIA's libraries under all their names, and those that they link.
std::vector<link::Node> links_to_libraries(const link::Environment& environment, const link::Plan& plan);

} // namespace gpuenv::image
