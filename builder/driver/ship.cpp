#include "driver/ship.hpp"

#include "driver/emulator.hpp"
#include "driver/steps.hpp"
#include "image/contents.hpp"
#include "image/earlier_output.hpp"
#include "image/minimal.hpp"
#include "image/output.hpp"
#include "image/thin_pack.hpp"
#include "image/user_files.hpp"
#include "image/windows_pack.hpp"
#include "prefix/contents.hpp"
#include "store/cache.hpp"

#include <fmt/format.h>

#include <ranges>

namespace gpuenv::driver {
namespace {

using image::Compression;
using Use = prefix::Location::Use;

constexpr std::string_view push_scheme = "docker://";
constexpr std::size_t pack_budget = 64;

Compression compression_of(const fs::path& file) {
    const auto ending = lower(file.extension().string());
    return ending == ".tar"                        ? Compression::none
           : ending == ".zst" || ending == ".tzst" ? Compression::zstd
                                                   : Compression::gzip;
}

void check_compressor(Compression compression, std::vector<Finding>& findings) {
    if (!image::gives_known_answer(compression)) {
        add_once(findings,
                 Finding::warning(
                     Code::not_reproducible,
                     fmt::format("this machine's {} compresses differently, so the result is sound but its "
                                 "digest may differ from another machine's",
                                 compression == Compression::zstd ? "libzstd" : "ISA-L or CPU"),
                     "for equal digests, use one release package of gpuenv everywhere, on CPUs with SSE4.2"));
    }
}

/// The container runtime compares this with the newest CUDA that the host's driver knows.
Dotted required_cuda(const Settled& settled) {
    const auto& driver = settled.linked.verdict.support.driver;
    Dotted required;
    for (const auto& [version, release] : settled.environment->knowledge.cuda.releases) {
        if (!driver.empty() && release.driver[0] <= driver[0]) {
            required = version;
        }
    }
    return required;
}

void check_ground(const Ground& ground, const std::string& base, const recipe::Image& wanted) {
    if (ground.files.is_folder(std::string(image::environment_folder))) {
        throw Error(
            Code::bad_base,
            fmt::format("the base {} has an environment at /{} already", base, image::environment_folder),
            "name the base that it was built on");
    }
    if (const std::string user(cut(wanted.user, ":").first);
        ground.base && wanted.steps.empty() && wanted.apt.empty() && !user.empty() && !parse_number(user) &&
        !ground.files.has_user(user)) {
        throw Error(Code::bad_base, fmt::format("the base {} has no user `{}`", base, user),
                    "give `user` as a number, such as 1000");
    }
}

void check_compilers(const link::Environment& environment, const Ground& ground, const recipe::Image& wanted,
                     std::vector<Finding>& findings) {
    const bool has_compiler =
        std::ranges::any_of(Strings{"gcc", "clang", "g++", "build-essential"}, [&](const std::string& name) {
            return ground.files.has_program(name) || has(wanted.apt, name) ||
                   environment.tree.open("bin/" + name) != nullptr;
        });
    for (const auto& package : environment.packages) {
        if (!has_compiler && !package.facts.compiles_for.empty()) {
            findings.push_back(
                Finding::warning(Code::no_compiler,
                                 fmt::format("{} runs a C compiler for {}, and the image has none",
                                             package.title(), package.facts.compiles_for),
                                 "if you use that, add `system: [gcc]` to the recipe"));
        }
    }
}

bool has_shell(const link::Environment& environment, const Ground& ground) {
    return !ground.minimal || ground.files.has_program("bash") ||
           environment.tree.open("bin/bash") != nullptr;
}

image::Layer own_files(const recipe::Recipe& recipe, const Ground& ground, const Outputs& outputs) {
    image::Layer layer{"files"};
    if (const auto folder = normal_path(recipe.image.workdir); folder.size() > 1) {
        layer.entries.push_back(image::Entry::folder(folder.substr(1)));
    }
    std::vector<fs::path> written{outputs.image, outputs.layer, outputs.pack};
    std::erase(written, fs::path());
    append(layer.entries, image::user_files(recipe, ground.files, written));
    if (ground.minimal) {
        append(layer.entries, image::minimal_account(recipe.image.user));
    }
    return layer;
}

std::size_t layer_budget(const recipe::Image& wanted, const Ground& ground) {
    const auto taken = (ground.base ? ground.base->layers.size() : 1) + 1 + // for the user's files
                       wanted.steps.size() + (wanted.apt.empty() ? 0 : 1);
    if (wanted.max_layers < taken + image::fewest_layers) {
        throw Error(Code::bad_recipe,
                    fmt::format("`max-layers` is {}, and an image on this base needs {}", wanted.max_layers,
                                taken + image::fewest_layers),
                    "raise it, or use a base with fewer layers");
    }
    return wanted.max_layers - taken;
}

void check_push(const link::Environment& environment, const recipe::Image& wanted,
                std::vector<Finding>& findings) {
    Strings packages;
    for (const auto* file : image::edited_nvidia_files(environment, {"", "", Use::image})) {
        add_once(packages, file->package->pin.artifact.name);
    }
    if (!wanted.redistributable && !packages.empty()) {
        findings.push_back(Finding::warning(
            Code::nvidia_edited,
            fmt::format(
                "the image holds files of NVIDIA's whose run paths gpuenv has edited, in {}\n"
                "the licences of CUDA and cuDNN allow their libraries to be passed on only unmodified",
                prose_list(packages, "and", 3)),
            "`redistributable: true` under `image` keeps them as they came"));
    }
}

std::map<std::string, Strings> packages_by_licence(const link::Environment& environment) {
    std::map<std::string, Strings> packages;
    const auto licences = licences_of(environment);
    for (std::size_t i = 0; i < licences.size(); ++i) {
        packages[licences[i].text.empty() ? "not stated" : licences[i].text].push_back(
            environment.packages[i].pin.artifact.name);
    }
    return packages;
}

/// Leaves each path in the last layer that has it, so that the layers can be unpacked in any order.
void make_disjoint(std::vector<image::Layer>& layers) {
    std::set<std::string> seen;
    for (auto& layer : std::views::reverse(layers)) {
        std::erase_if(layer.entries,
                      [&](const image::Entry& entry) { return !seen.insert(entry.path).second; });
    }
}

} // namespace

Shipper::Shipper(Supplies& supplies, const recipe::Recipe& recipe, Outputs outputs, fs::path probe)
    : supplies_(supplies), recipe_(recipe), outputs_(std::move(outputs)), probe_(std::move(probe)) {
    for (const auto& program : {outputs_.any() ? probe_ : "", outputs_.pack.empty() ? "" : unpacker()}) {
        if (!program.empty() && about(platform()).is_linux() && !path_exists(program)) {
            throw Error(
                Code::no_probe,
                fmt::format("there is no {}, which is part of what is shipped", program.string()),
                "keep it beside gpuenv, or in lib/gpuenv for the other architecture; setup.sh builds it");
        }
    }
    const bool pushes = outputs_.image.starts_with(push_scheme);
    if (!pushes && contains(outputs_.image, "://")) {
        throw Error(Code::bad_output, "--image takes no such address",
                    "name a folder, a file that ends in .tar, or docker://REGISTRY/NAME:TAG");
    }
    if (!pushes && any_glob_matches({"*.tar.*", "*.tgz"}, base_name(outputs_.image))) {
        throw Error(Code::bad_output, "an image's archive is not compressed, since its layers are",
                    "name a file that ends in .tar");
    }
    std::set<fs::path> taken{full_path(recipe.file()), full_path(recipe.lock_file())};
    const auto claim = [&](const fs::path& given) {
        auto path = full_path(given);
        if (!taken.insert(path).second) {
            throw Error(Code::bad_output,
                        fmt::format("{} is the recipe, its lock or another output", given.string()),
                        "give each output a name of its own");
        }
        return path;
    };
    for (auto* file : {&outputs_.layer, &outputs_.pack}) {
        if (!file->empty()) {
            *file = claim(*file);
        }
    }
    if (!outputs_.image.empty() && !pushes) {
        outputs_.image = claim(outputs_.image);
    }
    claim_files();
    if (outputs_.image.empty()) {
        return;
    }

    image::name_of(recipe);
    image::check_user_files(recipe);
    if (!pushes) {
        return;
    }
    const auto name = image::Reference::parse(outputs_.image.substr(push_scheme.size()));
    if (supplies.client().offline() || name.digest) {
        throw Error(Code::bad_usage,
                    name.digest ? "an image is pushed to a tag, not to a digest" : "--offline forbids a push",
                    name.digest ? "write docker://REGISTRY/NAME:TAG"
                                : "leave it out, or write the image to a folder");
    }
    registry_.emplace(supplies.client(), name, image::Registry::Access::push, supplies.settings().caller)
        .connect();
}

void Shipper::claim_files() const {
    image::claim_file(outputs_.layer, image::OutputKind::layer, outputs_.force);
    image::claim_file(outputs_.pack, image::OutputKind::pack, outputs_.force);
    if (!outputs_.image.starts_with(push_scheme)) {
        outputs_.image.ends_with(".tar")
            ? image::claim_file(outputs_.image, image::OutputKind::image, outputs_.force)
            : image::claim_layout(outputs_.image);
    }
}

std::vector<image::Layer> Shipper::layers_of(const Settled& settled, Use use, std::size_t budget,
                                             const fs::path& scratch, const Ground* ground) const {
    return environment_layers(
        settled, recipe_.setup,
        {use, budget, probe_, outputs_.bytecode, use == Use::pack || recipe_.image.redistributable, ground},
        scratch, supplies_);
}

image::Image Shipper::make_image(const Settled& settled, const fs::path& scratch,
                                 std::vector<Finding>& findings) {
    const auto& environment = *settled.environment;
    const auto ground = open_ground(supplies_, recipe_.spec, environment.lock, scratch / "base");
    check_ground(ground, recipe_.spec.base, recipe_.image);
    check_compilers(environment, ground, recipe_.image, findings);
    if (!has_shell(environment, ground)) {
        findings.push_back(Finding::warning(
            Code::no_shell, fmt::format("the minimal base for {} has no shell", to_string(platform())),
            "if your programs need one, add `system: [bash, coreutils]`, or name a `base` under `image`"));
    }

    auto layers = layers_of(settled, Use::image, layer_budget(recipe_.image, ground), scratch, &ground);
    if (auto files = own_files(recipe_, ground, outputs_); !files.entries.empty()) {
        layers.push_back(std::move(files));
    }
    for (auto& layer : layers) {
        ground.files.fit(layer);
    }
    if (ground.minimal) {
        layers.insert(layers.begin(), *ground.minimal);
    }
    const image::Description description{recipe_,
                                         ground.base,
                                         prefix::lock_digest(environment.lock),
                                         required_cuda(settled),
                                         environment.tree.open(common::nvcc_file) != nullptr,
                                         outputs_.time,
                                         has_shell(environment, ground) ? "/bin/bash" : "python"};
    Steps steps(supplies_, ground, recipe_.image, outputs_.time, findings);
    if (!recipe_.image.apt.empty()) {
        layers.insert(layers.begin(), steps.install_packages());
    }
    for (const auto& step : recipe_.image.steps) {
        layers.push_back(steps.run(step, layers, image::variables_of(description)));
    }

    const auto compression = recipe_.image.zstd ? Compression::zstd : Compression::gzip;
    check_compressor(compression, findings);
    const auto& cache = supplies_.settings().cache;
    auto image = image::assemble(
        description, image::pack_layers(layers, {compression, outputs_.time}, cache, supplies_.progress),
        image::BlobStore(cache));
    if (registry_) {
        image.name = registry_->reference();
    }
    return image;
}

image::Written Shipper::make_layer(const Settled& settled, const fs::path& scratch) const {
    const auto layers = layers_of(settled, Use::image, image::fewest_layers, scratch);
    supplies_.progress.step("Writing " + outputs_.layer.string());
    return image::write_archive(image::flatten(layers).entries,
                                {compression_of(outputs_.layer), outputs_.time}, outputs_.layer);
}

image::Written Shipper::make_pack(const Settled& settled, const fs::path& scratch) const {
    auto layers = layers_of(settled, Use::pack, pack_budget, scratch);
    make_disjoint(layers);
    const auto packed = image::pack_layers(layers, {Compression::zstd, outputs_.time},
                                           supplies_.settings().cache, supplies_.progress);
    supplies_.progress.step("Writing " + outputs_.pack.string());
    return image::write_pack(packed, platform(), unpacker(), outputs_.pack, outputs_.part_size);
}

image::Written Shipper::make_windows_pack(const Settled& settled, std::vector<Finding>& findings) const {
    const prefix::Location location{image::pack_placeholder, settled.environment->lock.python(), Use::pack,
                                    false, platform()};
    const auto items = shipped_items(settled, recipe_.setup, location, nullptr);
    supplies_.progress.step("Writing " + outputs_.pack.string());
    return image::write_windows_pack(*settled.environment, items, outputs_.pack, findings);
}

image::Written Shipper::make_thin_pack(const Settled& settled, std::vector<Finding>& findings) const {
    image::ThinPack pack{settled.environment->lock, {}, recipe_.setup, probe_.parent_path()};
    for (auto pin : pack.lock.pins) {
        const auto artifact =
            pin.artifact.is_source() ? supplies_.builds().wheel_of(pin, pack.lock).value() : pin.artifact;
        const auto* index = artifact.from<sources::FromIndex>();
        if (artifact.from<sources::FromAddress>() ||
            (index != nullptr && index->index.starts_with(pypi::flat_index))) {
            if (const auto address = supplies_.catalog().indexes.locate(artifact); address.is_file()) {
                pack.wheels[artifact.name] = address.file_path();
            }
        }
    }
    if (!image::is_portable(pack.programs)) {
        findings.push_back(Finding::warning(
            Code::not_portable,
            "this gpuenv uses this system's libraries, so the pack runs only on a system like it",
            "make a pack for other hosts with the gpuenv of the wheel or the tarball"));
    }
    return image::write_thin_pack(std::move(pack), outputs_.time, outputs_.pack);
}

void Shipper::place(const image::Image& image, const link::Environment& environment, Shipped& shipped) {
    image::Placed placed;
    shipped.image_output = outputs_.image;
    if (registry_) {
        check_push(environment, recipe_.image, shipped.findings);
        placed = image::push(image, *registry_, supplies_.progress);
        shipped.pushed = placed.pushed;
    } else if (outputs_.image.ends_with(".tar")) {
        placed = image::write_image_archive(image, outputs_.time, outputs_.image);
    } else {
        if (const auto name = base_name(outputs_.image); contains(name, ":")) {
            shipped.findings.push_back(Finding::warning(
                Code::name_as_folder,
                fmt::format("--image names a place, so the image is in the folder {}", outputs_.image),
                fmt::format("to name the image, put `tag: {}` under `image` in the recipe, and write it "
                            "with --image FILE.tar or docker://REGISTRY/NAME:TAG",
                            double_quote(name))));
        }
        placed = image::write_layout(image, recipe_.image.tag.empty() ? recipe_.file() : fs::path(),
                                     outputs_.image);
    }
    shipped.tagged = placed.tagged;
    shipped.layout_tag = placed.tag;
}

Shipped Shipper::ship(const Settled& settled) {
    Shipped shipped;
    if (!outputs_.any()) {
        return shipped;
    }
    claim_files(); // a long build leaves time for something to appear there
    const auto scratch = store::scratch_folder(supplies_.settings().cache);
    if (const auto obstacle = why_cannot_run(platform(), supplies_.settings().caller);
        !obstacle.empty() && about(platform()).is_linux() && std::exchange(outputs_.bytecode, false) &&
        settled.environment->interpreter() != nullptr) {
        shipped.findings.push_back(Finding::warning(
            Code::no_bytecode, obstacle + ", so no bytecode is shipped, and imports start slower",
            "install Debian's qemu-user-static, or build with --no-bytecode"));
    }
    if (!outputs_.image.empty()) {
        const auto& image =
            shipped.image.emplace(make_image(settled, scratch.path() / "image", shipped.findings));
        place(image, *settled.environment, shipped);
    }
    if (!outputs_.layer.empty()) {
        check_compressor(compression_of(outputs_.layer), shipped.findings);
        shipped.layer = make_layer(settled, scratch.path() / "layer");
    }
    if (about(platform()).is_windows()) {
        shipped.pack = make_windows_pack(settled, shipped.findings);
    } else if (!outputs_.pack.empty()) {
        check_compressor(outputs_.thin ? Compression::gzip : Compression::zstd, shipped.findings);
        shipped.pack = outputs_.thin ? make_thin_pack(settled, shipped.findings)
                                     : make_pack(settled, scratch.path() / "pack");
    }
    if (!outputs_.thin || shipped.image || shipped.layer) {
        shipped.licences = packages_by_licence(*settled.environment);
    }
    return shipped;
}

} // namespace gpuenv::driver
