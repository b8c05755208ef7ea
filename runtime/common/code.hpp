// The stable name of each finding, by whose fault it is. This table is the only one: the enumeration and the
// names that users see are made from it, and a test holds docs/findings.md to it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

// clang-format off
#define GPUENV_ENVIRONMENT_CODES \
    build_failed, bundled_driver, bytecode_failed, cannot_run, check_failed, checksum_computed, conflict, \
    cannot_compile, cpu_build, cpu_only, gpu_busy, jit_only, no_answer, not_portable, nvidia_edited, odd_node, \
    cuda_unused, cuda_version, cxx_abi, damaged_cache, damaged_prefix, drift_repaired, \
    driver_failed, driver_incomplete, driver_mismatch, driver_off_path, driver_too_old, duplicate_library, \
    executable_stack, false_link, file_conflict, files_changed, files_kept, files_saved, files_unknown, \
    foreign_host, from_host, glibc_too_old, gpu_not_tried, held_back, host_library, import_failed, \
    import_order, jit_cache, known_fault, libraries_unknown, library_conflict, library_failed, \
    missing_file, missing_library, missing_tool, missing_variant, moved_forward, moved_prefix, no_compiler, \
    emulated, foreign_binary, left_out, macos_too_old, no_bytecode, no_linux_lock, no_shell, page_size, \
    code_unmet, inferred, name_as_folder, needs_network, no_device, \
    no_driver, no_kernel, no_libraries, no_prebuilt, no_sandbox, no_upload_time, no_wheel, not_carried, not_exported, \
    not_in_environment, not_on_path, not_reproducible, nss_module, other_index, out_of_memory, \
    packages_removed, part_failed, preload, probe_failed, probe_too_new, ptx_too_new, ruled_out, scripts_skipped, \
    stand_in_driver, step_failed, stub_driver, symbol_version, timeout, too_complex, too_many_links, twins_differ, \
    two_ecosystems, undeclared_added, undefined_symbol, unknown_extra, unknown_package, unknown_version, \
    unmet_requirement, unsupported, wrong_result, yanked
#define GPUENV_INPUT_CODES \
    bad_arguments, bad_base, bad_certificate, bad_environment, bad_image, bad_knowledge, bad_lock, bad_output, bad_plan, \
    bad_prefix, bad_recipe, bad_setting, bad_source, bad_syntax, bad_usage, newer_format, no_ipykernel, \
    no_probe, not_saved, prefix_in_use, stale_lock
#define GPUENV_TRANSFER_CODES \
    bad_archive, bad_index, checksum_mismatch, disk, git_failed, internal, network, not_found, offline, \
    registry_denied, too_large
#define GPUENV_CODES GPUENV_ENVIRONMENT_CODES, GPUENV_INPUT_CODES, GPUENV_TRANSFER_CODES
// clang-format on

namespace gpuenv {

enum class Code { none, GPUENV_CODES };

/// Whose fault a failure is. The values are the exit statuses.
enum class Fault { environment = 1, input = 2, transfer = 3 };

Fault fault_of(Code code);
/// With hyphens for the underscores, in the order of the enumeration. That of `none` is empty.
const std::vector<std::string>& code_names();
const std::string& to_string(Code code);
/// `otherwise` stands for a name that only another release knows.
Code code_named(std::string_view name, Code otherwise = Code::none);

} // namespace gpuenv
