#include "driver/build.hpp"

#include "cli/certificate.hpp"
#include "cli/command.hpp"
#include "cli/render.hpp"
#include "cli/settings.hpp"
#include "cli/stamp.hpp"
#include "common/kernel.hpp"
#include "image/tar.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Timestamp source_date() {
    const auto text = variable("SOURCE_DATE_EPOCH");
    const auto seconds = parse_number(text.empty() ? "0" : text);
    if (!seconds || *seconds > image::latest_time) {
        throw Error(Fault::input, "bad-setting",
                    fmt::format("SOURCE_DATE_EPOCH is {}, which is not a time", double_quote(text)),
                    "give the seconds since 1970, as `date +%s` prints them");
    }
    return static_cast<Timestamp>(*seconds);
}

driver::Outputs outputs_of(const Arguments& arguments) {
    driver::Outputs outputs{arguments.one("--image"), arguments.one("--layer"), arguments.one("--pack"),
                            !arguments.has("--no-bytecode")};
    outputs.time = outputs.any() ? source_date() : 0;
    outputs.force = arguments.has("--force");
    return outputs;
}

std::uint64_t size_of(const image::Image& image) {
    std::uint64_t size = 0;
    for (const auto& layer : image.layers) {
        size += layer.size;
    }
    return size;
}

std::string describe(const driver::Shipped& shipped) {
    std::string text;
    if (const auto& image = shipped.image) {
        text += fmt::format("{} {}\n  image:     {}, {} in {} layers{}\n  digest:    {}\n",
                            shipped.pushed ? "Pushed" : "Built", shipped.image_output, image->name.str(),
                            format_bytes(size_of(*image)), image->layers.size(),
                            shipped.pushed ? ", " + format_bytes(*shipped.pushed) + " new" : "",
                            image::oci_digest(image->manifest.digest));
        if (!shipped.layout_tag.empty() && shipped.layout_tag != image->name.tag) {
            text += fmt::format("  tag:       {}, since another image there has `{}`\n", shipped.layout_tag,
                                image->name.tag);
        }
    }
    for (const auto& written : {shipped.layer, shipped.pack}) {
        if (written) {
            text += fmt::format("Built {} ({})\n  sha256:    {}\n", written->file.string(),
                                format_bytes(written->size), written->sha256.hex());
        }
    }
    return text;
}

void add_shipped_fields(const driver::Shipped& shipped, Json& json) {
    if (const auto& image = shipped.image) {
        json["image"] = {{"digest", image::oci_digest(image->manifest.digest)},
                         {"name", image->name.str()},
                         {"output", shipped.image_output},
                         {"tag", shipped.layout_tag.empty() ? image->name.tag : shipped.layout_tag},
                         {"size", size_of(*image)},
                         {"layers", image->layers.size()},
                         {"pushed", shipped.pushed ? Json(*shipped.pushed) : Json()}};
    }
    for (const auto& [key, written] : {std::pair("layer", shipped.layer), {"pack", shipped.pack}}) {
        if (written) {
            json[key] = {
                {"file", written->file.string()}, {"sha256", written->sha256.hex()}, {"size", written->size}};
        }
    }
}

Report built_report(const driver::Built& built) {
    auto report = settled_report(built.settled);
    const auto prefix = built.prefix.string();
    report.text = describe(built.shipped) + (prefix.empty() ? "" : fmt::format("Built {}\n", prefix)) +
                  report.text + certificate_summary(built.certificate, built.stopped_because);
    if (!prefix.empty()) {
        report.text += fmt::format("  activate:  . {}\n", shell_word(prefix + "/bin/activate"));
    }
    if (built.shipped.pack) {
        report.text += fmt::format("  unpack:    sh {} DIR\n", shell_word(built.shipped.pack->file.string()));
    }
    report.add_fields = [common = report.add_fields, prefix, shipped = built.shipped,
                         certificate = built.certificate](Json& json) {
        json["prefix"] = prefix.empty() ? Json() : Json(prefix);
        json["changed"] = true;
        add_shipped_fields(shipped, json);
        common(json);
        add_certificate_fields(certificate, json);
    };
    return report;
}

void add_kernel(const fs::path& prefix, const fs::path& kernel, Report& report) {
    failing_as("no-ipykernel", [&] { common::require_ipykernel(prefix); });
    failing_as("disk", [&] { common::register_kernel(prefix, kernel); });
    report.text += fmt::format("  kernel:    {}\n", kernel.string());
    report.add_fields = [common = report.add_fields, kernel](Json& json) {
        common(json);
        json["kernel"] = kernel.string();
    };
}

Report build_prefix(driver::Workspace& workspace, const driver::BuildRequest& request,
                    const Arguments& arguments) {
    const fs::path wanted = arguments.one("--prefix");
    fs::path kernel;
    if (request.for_kernel) {
        const auto name = !arguments.one("--kernel").empty() ? arguments.one("--kernel")
                          : wanted.empty()                   ? workspace.recipe().name
                                                             : full_path(wanted).filename().string();
        kernel = failing_as("bad-output",
                            [&] { return common::kernel_folder(name, variable, arguments.has("--force")); });
    }
    Stamp stamp(workspace, request, arguments.has("--rebuild"));
    std::optional<Report> report;
    driver::Site site(workspace.recipe(), wanted, workspace.progress, [&](const fs::path& prefix) {
        return (report = stamp.earlier_report(prefix)).has_value();
    });
    if (site.needs_build()) {
        const auto built = driver::build(workspace, request, &site);
        report = built_report(built);
        stamp.write(site.prefix(), *report);
        append(report->findings, built.upkeep);
    }
    append(report->findings, site.leave());
    if (request.for_kernel) {
        add_kernel(site.prefix(), kernel, *report);
    }
    return std::move(*report);
}

Report run(const Context& context) {
    const auto& arguments = context.arguments;
    driver::Workspace workspace(context.settings(), arguments.one("recipe"), context.console);
    const driver::BuildRequest request{{.locked = arguments.has("--locked")},
                                       certify::parse_level(arguments.one("--certify")),
                                       own_probe(),
                                       all_variables(),
                                       outputs_of(arguments),
                                       arguments.has("--kernel")};
    try {
        return arguments.has("--prefix") || request.for_kernel || !request.outputs.any()
                   ? build_prefix(workspace, request, arguments)
                   : built_report(driver::build(workspace, request, nullptr));
    } catch (const driver::NotCertified& failure) {
        return {
            certificate_table(failure.certificate) + "The prefix and the lock are as they were.\n",
            [certificate = failure.certificate](Json& json) { add_certificate_fields(certificate, json); },
            failure.findings(), static_cast<int>(failure.fault())};
    }
}

} // namespace

Command build_command() {
    return {
        "build",
        "Build a recipe's environment, certify it, and write its lock",
        "gpuenv build examples/whisper.yaml --prefix ~/envs/whisper",
        {recipe_argument,
         {"--prefix", "Where to build; by default .gpuenv/NAME beside the recipe", Option::Takes::one, "DIR"},
         {"--image", "Write an OCI image: to a folder, a .tar file or docker://REGISTRY/NAME:TAG",
          Option::Takes::one, "OUT"},
         {"--layer", "Write the environment alone, for ADD in a Dockerfile", Option::Takes::one, "FILE"},
         {"--pack", "Write one file that unpacks anywhere with `sh FILE DIR`", Option::Takes::one, "FILE"},
         {"--force", "Replace a file or a kernel that gpuenv did not make"},
         {"--kernel", "Register the prefix with Jupyter, by default under its name", Option::Takes::attached,
          "[=NAME]"},
         {"--no-bytecode", "Leave Python's bytecode out of images, layers and packs"},
         {"--rebuild", "Make the prefix anew even if nothing has changed"},
         {"--locked", "Fail if the lock is missing or stale"},
         certify_option,
         offline_option},
        run};
}

} // namespace gpuenv::cli
