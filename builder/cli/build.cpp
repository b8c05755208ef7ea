#include "cli/build.hpp"

#include "cli/render.hpp"
#include "cli/settings.hpp"
#include "common/kernel.hpp"
#include "driver/build.hpp"
#include "driver/freshness.hpp"
#include "image/tar.hpp"
#include "project/one_off.hpp"
#include "store/cache.hpp"
#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Timestamp source_date() {
    const auto text = variable("SOURCE_DATE_EPOCH");
    const auto seconds = parse_number(text.empty() ? "0" : text);
    if (!seconds || *seconds > image::latest_time) {
        throw Error(Code::bad_setting,
                    fmt::format("SOURCE_DATE_EPOCH is {}, which is not a time", double_quote(text)),
                    "give the seconds since 1970, as `date +%s` prints them");
    }
    return static_cast<Timestamp>(*seconds);
}

/// "2GB" or "500 MB", in powers of 1000.
std::uint64_t parse_part_size(const std::string& text) {
    constexpr std::uint64_t smallest = 10'000'000; // the first part holds the unpacker
    const std::map<std::string, std::uint64_t, std::less<>> units{
        {"m", 1'000'000}, {"mb", 1'000'000}, {"g", 1'000'000'000}, {"gb", 1'000'000'000}};
    const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto unit = units.find(lower(trim(text.substr(digits))));
    const auto count = parse_number(text.substr(0, digits)).value_or(0);
    if (unit == units.end() || count > 1'000'000 || count * unit->second < smallest) {
        throw Error(Code::bad_usage, fmt::format("--split `{}` is not a size of 10MB or more", text),
                    "write a whole number with its unit, such as 500MB or 2GB");
    }
    return count * unit->second;
}

driver::Outputs outputs_of(const Arguments& arguments) {
    driver::Outputs outputs{arguments.one("--image"), arguments.one("--layer"), arguments.one("--pack"),
                            !arguments.has("--no-bytecode")};
    outputs.time = outputs.any() ? source_date() : 0;
    outputs.force = arguments.has("--force");
    outputs.thin = arguments.has("--thin");
    outputs.part_size = arguments.has("--split") ? parse_part_size(arguments.one("--split")) : 0;
    if ((outputs.thin || outputs.part_size != 0) &&
        (outputs.pack.empty() || (outputs.thin && outputs.part_size != 0))) {
        throw Error(Code::bad_usage, "--thin and --split each go with --pack, and not with each other",
                    "write `--pack FILE --thin`, or `--pack FILE --split 2GB`");
    }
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
        if (const auto& [index, platforms] = shipped.tagged; !index.empty()) {
            text += fmt::format("  index:     {}, for {}\n", image::oci_digest(Sha256::of(index)),
                                prose_list(platforms));
        }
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
    if (shipped.pack && shipped.pack->parts.size() > 1) {
        text +=
            fmt::format("  parts:     {}\n", prose_list(mapped(shipped.pack->parts, [](const fs::path& part) {
                            return part.filename().string();
                        })));
    }
    if (!shipped.licences.empty()) {
        const auto counted = mapped(shipped.licences, [](const auto& licence) {
            return fmt::format("{} ({})", abridge(licence.first, 60), licence.second.size());
        });
        text += fmt::format("  licences:  {}\n", join(counted, ", "));
    }
    return text;
}

void add_shipped_fields(const driver::Shipped& shipped, Json& json) {
    if (const auto& image = shipped.image) {
        json["image"] = {{"digest", image::oci_digest(image->manifest.digest)},
                         {"name", image->name.str()},
                         {"output", shipped.image_output},
                         {"tag", shipped.layout_tag.empty() ? image->name.tag : shipped.layout_tag},
                         {"platforms", shipped.tagged.platforms},
                         {"index", shipped.tagged.text.empty()
                                       ? Json()
                                       : Json(image::oci_digest(Sha256::of(shipped.tagged.text)))},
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
    if (shipped.pack && shipped.pack->parts.size() > 1) {
        json["pack"]["parts"] =
            mapped(shipped.pack->parts, [](const fs::path& part) { return part.string(); });
    }
    if (!shipped.licences.empty()) {
        json["licences"] = shipped.licences;
    }
}

Report built_report(const driver::Built& built, const std::string& heading) {
    auto report = settled_report(built.settled);
    const auto prefix = built.prefix.string();
    report.text = heading + report.text + certificate_summary(built.certificate, built.stopped_because);
    if (!prefix.empty()) {
        report.text += fmt::format("  activate:  . {}\n", shell_word(prefix + "/bin/activate"));
    }
    if (built.settled.environment->scheme().is_windows()) {
        report.text += "  use:       unzip it anywhere, and run python.exe or Scripts\\activate\n";
    } else if (built.shipped.pack) {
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

void add_changes(const driver::Built& built, Report& report) {
    const auto changes = built.earlier ? changes_between(*built.earlier, built.settled.environment->lock)
                                       : std::vector<Change>();
    report.text.insert(report.text.find("  holds:"), describe_changes(changes));
    report.add_fields = [common = report.add_fields, changes](Json& json) {
        common(json);
        add_change_fields(changes, json);
    };
}

void add_kernel(const fs::path& prefix, const fs::path& kernel, Report& report) {
    common::require_ipykernel(prefix);
    common::register_kernel(prefix, kernel);
    report.text += fmt::format("  kernel:    {}\n", kernel.string());
    report.add_fields = [common = report.add_fields, kernel](Json& json) {
        common(json);
        json["kernel"] = kernel.string();
    };
}

Json to_json(const Report& report) {
    Json json{{"text", report.text}, {"findings", Json::array()}};
    report.add_fields(json["fields"]);
    for (const auto& [severity, code, message, file, hint] : report.findings) {
        json["findings"].push_back(Json::array({severity, to_string(code), message, file, hint}));
    }
    return json;
}

Report unchanged_report(const Json& json, const fs::path& prefix) {
    Report report{fmt::format("Unchanged: {}\n{}", prefix.string(), string_at(json, "text")),
                  [fields = json.at("fields")](Json& into) {
                      into.update(fields);
                      into["changed"] = false;
                      add_change_fields({}, into);
                  }};
    for (const auto& each : json.at("findings")) {
        report.findings.push_back(
            {each.at(0), code_named(each.at(1).get<std::string>()), each.at(2), each.at(3), each.at(4)});
    }
    return report;
}

Report build_prefix(driver::Supplies& supplies, const recipe::Recipe& recipe,
                    const driver::BuildRequest& request, const Arguments& arguments) {
    const fs::path wanted = arguments.one("--prefix");
    fs::path kernel;
    if (request.checking.for_kernel) {
        // Every folder's prefix has the same name.
        const auto own = recipe.given == recipe.file() ? recipe.setup.name
                                                       : fs::canonical(recipe.given).filename().string();
        const auto name = !arguments.one("--kernel").empty() ? arguments.one("--kernel")
                          : wanted.empty()                   ? own
                                                             : full_path(wanted).filename().string();
        kernel = common::kernel_folder(name, request.checking.caller, arguments.has("--force"));
    }
    driver::Stamp stamp(recipe, request.checking, arguments.has("--rebuild"));
    std::optional<Report> report;
    driver::Site site(recipe, wanted, supplies.progress, [&](const fs::path& prefix) {
        const auto earlier = request.outputs.any() ? std::nullopt : stamp.earlier_report(prefix);
        report = earlier ? std::optional(unchanged_report(*earlier, prefix)) : std::nullopt;
        return report.has_value();
    });
    if (site.needs_build()) {
        const auto built = driver::build(supplies, recipe, request, &site);
        if (!request.outputs.any()) {
            stamp.write(site.prefix(), to_json(built_report(built, "")));
        }
        report =
            built_report(built, describe(built.shipped) + fmt::format("Built {}\n", site.prefix().string()));
        add_changes(built, *report);
        append(report->findings, built.upkeep);
    } else if (!path_exists(recipe.spec.folder / ".venv")) {
        site.show_to_editors(recipe);
    }
    append(report->findings, site.leave());
    if (request.checking.for_kernel) {
        add_kernel(site.prefix(), kernel, *report);
    }
    return std::move(*report);
}

Report ship(driver::Supplies& supplies, const recipe::Recipe& recipe, const driver::BuildRequest& request) {
    const auto built = driver::build(supplies, recipe, request, nullptr);
    auto report = built_report(built, describe(built.shipped));
    add_changes(built, report);
    return report;
}

/// What is shipped has no `dev` group and no editable package, so it may take a build of its own.
Report build_both(driver::Supplies& supplies, const recipe::Recipe& recipe, driver::BuildRequest request,
                  const Arguments& arguments) {
    auto shipped = recipe;
    shipped.select(selection_of(arguments, Purpose::ship));
    if (!arguments.has("--prefix") && !arguments.has("--kernel")) {
        return ship(supplies, shipped, request);
    }
    if (shipped.spec.chosen_groups == recipe.spec.chosen_groups && recipe.setup.editable.empty()) {
        return build_prefix(supplies, recipe, request, arguments);
    }
    auto outputs = request;
    outputs.checking.for_kernel = false;
    const auto first = driver::build(supplies, shipped, outputs, nullptr);
    request.outputs = {};
    auto report = build_prefix(supplies, recipe, request, arguments);
    report.text.insert(0, describe(first.shipped));
    append(report.findings, first.shipped.findings);
    report.add_fields = [common = report.add_fields, shipped = first.shipped](Json& json) {
        common(json);
        add_shipped_fields(shipped, json);
    };
    return report;
}

Report run_build(const Context& context) {
    driver::Supplies supplies(context.settings(), context.console);
    const auto& arguments = context.arguments;
    auto recipe = supplies.open_recipe(arguments.one("recipe"), selection_of(arguments, Purpose::develop));
    if (arguments.has("--with")) {
        project::add_for_one_run(arguments.all("--with"), recipe);
        recipe.select(recipe.setup.selection);
        supplies.admit(recipe.spec, recipe.setup.build_env);
        project::move_to_cache(supplies.settings().cache, recipe);
        store::mark_used(recipe.home);
        // What a prefix has been given stays as it is when more is added.
        if (const fs::path prefix = arguments.one("--prefix");
            !prefix.empty() && !path_exists(recipe.first_lock)) {
            recipe.first_lock = prefix / ".gpuenv/lock";
        }
    }
    return build_and_report(supplies, recipe, arguments);
}

} // namespace

Report build_and_report(driver::Supplies& supplies, const recipe::Recipe& recipe,
                        const Arguments& arguments) {
    const auto outputs = outputs_of(arguments);
    const driver::Checking checking{certify::parse_level(arguments.one("--certify")),
                                    own_probe(supplies.settings().platform), all_variables(),
                                    arguments.has("--kernel")};
    const driver::BuildRequest request{
        {.locked = arguments.has("--locked")}, checking, outputs, arguments.has("--rebuild")};
    driver::refuse_for_platform(supplies.settings(), recipe, request,
                                !outputs.any() || arguments.has("--prefix") || checking.for_kernel);
    try {
        return outputs.any() ? build_both(supplies, recipe, request, arguments)
                             : build_prefix(supplies, recipe, request, arguments);
    } catch (const driver::NotCertified& failure) {
        return {
            certificate_table(failure.certificate) + "The prefix and the lock are as they were.\n",
            [certificate = failure.certificate](Json& json) { add_certificate_fields(certificate, json); },
            failure.findings(), static_cast<int>(failure.fault())};
    }
}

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
         {"--pack", "Write one file that unpacks anywhere with `sh FILE DIR`; for Windows, a .zip",
          Option::Takes::one, "FILE"},
         {"--thin", "Have the pack hold only gpuenv and the lock, and fetch the rest"},
         {"--split", "Cut the pack into files of this size, such as 2GB", Option::Takes::one, "SIZE"},
         {"--with", "Add a package, and leave the recipe and its lock alone; may be repeated",
          Option::Takes::repeated, "PACKAGE"},
         {"--force", "Replace a file or a kernel that gpuenv did not make"},
         {"--kernel", "Register the prefix with Jupyter, by default under its name", Option::Takes::attached,
          "[=NAME]"},
         {"--no-bytecode", "Leave Python's bytecode out of images, layers and packs"},
         {"--rebuild", "Make the prefix anew even if nothing has changed"},
         {"--locked", "Fail if the lock is missing or stale"},
         target_option,
         platform_option,
         group_option,
         no_group_option,
         certify_option,
         offline_option},
        run_build};
}

} // namespace gpuenv::cli
