// The cause of an error, a rejection or a warning, for programs to act on. cli/hints.cpp words the way out.
#pragma once

#include "core/base/integers.hpp"

namespace falcongpu {

// clang-format off
enum class Code : u8 {
  none, usage, interrupted, out_of_memory, too_many_threads, openssl_failed,
  // Files
  absent, no_permission, no_space, read_only, folder_in_the_way, name_too_long, too_many_open_files,
  system_failed, folder_not_file, special_file, special_among_files, dangling_link, changed_while_read,
  relinked_while_read, utf16,
  // Keys
  not_a_key, key_damaged, pem_damaged, key_unsound, other_algorithm, secret_key_given, public_key_given,
  key_file_too_large, wrong_password, unknown_cipher, key_unnamed, key_exists, too_many_keys, key_among_files,
  key_lacks_header, needs_falcon_key, key_names_unusable, key_file_has_text, key_readable,
  // Lines, records and lists
  malformed, unknown_format, no_records, list_malformed, list_too_large, list_damaged, list_compressed,
  list_openpgp, list_signify, list_is_bundle, list_is_key, list_foreign, list_markdown, list_comments,
  list_utf16, list_stray_line, list_quoted_path, list_outside_root, list_json_layout, list_json_damaged,
  list_digest_member, list_ambiguous_name, list_without_digests, list_not_a_file, list_empty,
  index_unreadable, index_absent, index_form_absent, payload_left_out, folder_is_listed,
  // Back ends
  no_gpu, no_cuda, unusable_driver, no_such_gpu, gpu_failed, block_too_large, backend_faulty, check_failed,
  // Choosing files
  root_not_folder, outside_root, needs_root, same_name, loose_name, all_excluded, shard_output_in_tree,
  report_in_the_way, bundle_in_the_way, bundle_link_leaves_tree, bundle_link_hides_file, bundle_behind_link,
  raw_link, unused_pattern, link_leaves_tree, too_many_links, look_alike, image_in_the_way,
  // Signing
  raw_takes_one_key, reserved_prefix, hex_text, already_appended, in_the_way, not_a_bundle, shifted_name,
  hash_not_listed, sidecar_too_large, sidecar_contended, fragile_folder, all_in_fragile_folder, oci_blobs,
  link_leaves_root, shared_sidecar, orphans, dropped_lines, format_raised, bundle_not_written, dropped_note,
  dropped_serial, lowered_serial, dropped_expiry, replaced_raw, removed_names, nothing_dropped, not_new,
  not_vouched_for, no_old_bundle, old_bundle_rejected, needs_min_serial,
  // Verifying
  not_signed, no_raw_signature, operand_not_signed, operand_lacks_raw, list_not_signed, twin_is_signed,
  nothing_appended, raw_for_sidecar, sidecar_for_raw, not_a_signature, signature_of_another, not_listed,
  maybe_in_unread_index, listed_twice, folder_after_list, none_is_there, not_in_bundle, signature_named,
  lone_signature, left_by_killed_run, untrusted, damaged_signature, forged, raw_forged, bundle_forged,
  maybe_no_bundle, shards_not_joined, link_followed, link_not_followed, renamed_operand, not_the_given_name,
  renamed_by_root, renamed, wrong_note, differs_from_list,
  in_release_differs, signed_but_absent, listed_but_absent, not_fetched, orphan, too_few_signers, revoked,
  expired, too_old, too_few_keys, revoked_list_damaged, serial_file_damaged, serial_file_misplaced,
  bundle_lies_there,
  // The service
  socket_path_too_long, not_a_log, no_signer, signer_forbidden, signer_gone, signer_refused,
  signer_faulty, signer_lacks_key, signer_forbids_raw,
  signer_has_several_keys, too_large_to_send,
  count,
};
// clang-format on

}  // namespace falcongpu
