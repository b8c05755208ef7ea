#pragma once

#include "driver/layers.hpp"
#include "image/index.hpp"
#include "image/manifest.hpp"
#include "image/pack.hpp"
#include "image/registry.hpp"

namespace gpuenv::driver {

struct Outputs {
    std::string image; ///< a layout's folder, a file that ends in .tar, or docker://NAME
    fs::path layer;
    fs::path pack;
    bool bytecode = true;
    Timestamp time = 0; ///< of every file in them
    bool force = false; ///< replace files that are no earlier output
    bool thin = false;
    std::uint64_t part_size = 0; ///< of a full pack; 0 for one file

    bool any() const { return !image.empty() || !layer.empty() || !pack.empty(); }
};

struct Shipped {
    std::optional<image::Image> image;
    std::string image_output;
    image::Tagged tagged;
    std::string layout_tag;              ///< what a layout calls the image
    std::optional<std::uint64_t> pushed; ///< bytes that the registry lacked
    std::optional<image::Written> layer;
    std::optional<image::Written> pack;
    std::map<std::string, Strings> licences; ///< the packages under each, for an output that holds them
    std::vector<Finding> findings;
};

/// Makes images, layers and packs.
class Shipper {
public:
    /// Refuses, before anything is downloaded, an output that cannot be written.
    Shipper(Supplies& supplies, const recipe::Recipe& recipe, Outputs outputs, fs::path probe);

    Shipped ship(const Settled& settled);

private:
    fs::path unpacker() const { return probe_.parent_path() / "gpuenv-unpack"; }
    platform::Platform platform() const { return supplies_.settings().platform; }
    void claim_files() const;
    void place(const image::Image& image, const link::Environment& environment, Shipped& shipped);
    std::vector<image::Layer> layers_of(const Settled& settled, prefix::Location::Use use, std::size_t budget,
                                        const fs::path& scratch, const Ground* ground = nullptr) const;
    image::Image make_image(const Settled& settled, const fs::path& scratch, std::vector<Finding>& findings);
    image::Written make_layer(const Settled& settled, const fs::path& scratch) const;
    image::Written make_pack(const Settled& settled, const fs::path& scratch) const;
    image::Written make_windows_pack(const Settled& settled, std::vector<Finding>& findings) const;
    image::Written make_thin_pack(const Settled& settled, std::vector<Finding>& findings) const;

    Supplies& supplies_;
    const recipe::Recipe& recipe_;
    Outputs outputs_;
    fs::path probe_;
    std::optional<image::Registry> registry_;
};

} // namespace gpuenv::driver
