#include "cli/hints.hpp"

#include "core/base/text.hpp"

namespace falcongpu::cli {
namespace {

struct Hint {
  Code code;
  std::string_view text;  // {} stands for the subject, and {word} for the same as a shell needs it
};

constexpr auto kHints = std::to_array<Hint>({
    {Code::none, ""},
    {Code::usage, "{}"},
    {Code::interrupted, "any file that it wrote is whole; run the command again to finish"},
    {Code::out_of_memory, "give the job more memory, or split it with --shard"},
    {Code::too_many_threads, "lower --threads"},
    {Code::openssl_failed, "check OpenSSL's configuration (OPENSSL_CONF)"},
    {Code::absent, "check the path"},
    {Code::no_permission, "check the permissions of the file and its folders"},
    {Code::no_space, "free some space and run the command again"},
    {Code::read_only, "write to another file system, with --bundle for signatures"},
    {Code::folder_in_the_way, "move the folder away or choose another name"},
    {Code::name_too_long, "shorten the name, or sign it with --bundle"},
    {Code::too_many_open_files, "raise the limit on open files (ulimit -n) or lower --threads"},
    {Code::system_failed, "mend the cause and run the command again"},
    {Code::folder_not_file, "a file is needed here; move the folder away, or name the files in it"},
    {Code::special_file, "use a regular file; in a folder, move it away or pass over it with --exclude"},
    {Code::changed_while_read, "run the command again once nothing writes to it"},
    {Code::relinked_while_read, "run the command again once nothing touches it"},
    {Code::utf16, "save it as UTF-8"},
    {Code::not_a_key, "give a file made by falcongpu keygen, oqs-provider or BouncyCastle 1.72 and later"},
    {Code::key_damaged, "check that the key was copied whole and unchanged"},
    {Code::pem_damaged, "check that it was copied whole, with its line breaks"},
    {Code::key_unsound, "restore it from a backup"},
    {Code::other_algorithm, "make a Falcon key with: falcongpu keygen -o NAME"},
    {Code::secret_key_given, "give the .pub file to -p"},
    {Code::public_key_given, "give the .key file to -k"},
    {Code::key_file_too_large, "split the keys over several runs"},
    {Code::wrong_password, "check the password; of a file, only the first line counts"},
    {Code::unknown_cipher, "encrypt it with PBES2 and AES"},
    {Code::key_unnamed, "try -o release"},
    {Code::key_exists, "choose another name, or move it away"},
    {Code::too_many_keys, "make at most {} such keys in a run"},
    {Code::key_among_files, "move it out before you publish them"},
    {Code::key_lacks_header, "put the byte {} in front of it, or export the key as PEM"},
    {Code::needs_falcon_key, "Ed25519 keys serve only sidecars and bundles, beside a Falcon key"},
    {Code::key_names_unusable, "give one plain file name on each line"},
    {Code::key_file_has_text, "move that text to another file first"},
    {Code::key_readable, "chmod 600 -- {word}"},
    {Code::malformed, ""},
    {Code::unknown_format, ""},
    {Code::no_records, "give one JSON object a line"},
    {Code::list_malformed, "mend the list, or make it again with sha256sum or the tool that wrote it"},
    {Code::list_too_large, "split the list"},
    {Code::list_damaged, "fetch or make the file again"},
    {Code::list_compressed, "decompress it first; gzip and xz are read as they are"},
    {Code::list_openpgp, "use the bare list: Release, or what gpg --decrypt prints of InRelease"},
    {Code::list_signify, "use the bare list"},
    {Code::list_is_bundle, "give a bundle to --bundle"},
    {Code::list_is_key, "give the key to -k"},
    {Code::list_foreign, "make the list with sha256sum, or as JSON"},
    {Code::list_markdown, "remove the lines of backticks"},
    {Code::list_comments, "remove the comments"},
    {Code::list_utf16, "in PowerShell, write it with Out-File -Encoding utf8"},
    {Code::list_stray_line,
     "if the list was cut short, fetch or make it again; otherwise remove the line, or start it with #"},
    {Code::list_quoted_path, "list them unquoted, with git ls-files -z or find -print0"},
    {Code::list_outside_root, "list paths relative to the root, by making the list from within it"},
    {Code::list_json_layout, "see falcongpu(5) for the JSON that is read"},
    {Code::list_json_damaged,
     "mend the JSON; in a plain list, write a first path that starts with [ or { as ./["},
    {Code::list_ambiguous_name, "for exact names, make the list with sha256sum --zero"},
    {Code::list_without_digests, "--checksums and --trust-digests need a list as sha256sum makes it"},
    {Code::list_not_a_file, "give --checksums the list's path"},
    {Code::list_empty, "check the list and --exclude"},
    {Code::index_unreadable, "mirror the plain, gzip or xz form too, and do not exclude it"},
    {Code::no_gpu, "check the card and its driver with nvidia-smi, or use --backend cpu"},
    {Code::no_cuda, "use --backend cpu, or build again with the CUDA toolkit installed"},
    {Code::unusable_driver, "check the card and its driver with nvidia-smi, or use --backend cpu"},
    {Code::no_such_gpu, "--device takes 0 to {} here"},
    {Code::gpu_failed, "check the card with nvidia-smi, or use --backend cpu"},
    {Code::block_too_large, "lower --block-size"},
    {Code::backend_faulty, "suspect the hardware or the driver, and try the other --backend"},
    {Code::check_failed, "that batch was not written; suspect the hardware, and try the other --backend"},
    {Code::root_not_folder, "check --root"},
    {Code::outside_root, "a path that is not inside --root has no name; give a root that holds them all"},
    {Code::needs_root, "they need --root, with a folder that holds them all"},
    {Code::same_name, "name each file once, with a --root that tells them apart"},
    {Code::loose_name, "give a --root that holds both"},
    {Code::all_excluded, "check the path and --exclude"},
    {Code::shard_output_in_tree, "put each shard's bundle and report outside the tree"},
    {Code::report_in_the_way, "choose another name for --report"},
    {Code::bundle_in_the_way, "choose another name for --bundle; not even --force replaces this"},
    {Code::bundle_link_leaves_tree, "remove the link, or give its target to --bundle"},
    {Code::bundle_link_hides_file, "remove the link, or give its target a name that ends in .fsig"},
    {Code::raw_link, "name it on its own to follow it, or pass over it with --exclude"},
    {Code::raw_takes_one_key, "with --raw, a signature file has room for one"},
    {Code::reserved_prefix, "use a sidecar or a bundle for it"},
    {Code::in_the_way, "move that away, or replace it with --force"},
    {Code::not_a_bundle, "choose another name, or replace it with --force"},
    {Code::shifted_name, "give --root with the folder that was signed, or take the new name with --force"},
    {Code::hash_not_listed, "leave out --hash"},
    {Code::sidecar_too_large, "use fewer keys or a shorter note, or sign with --bundle alone"},
    {Code::sidecar_contended, "sign again once that has finished"},
    {Code::fragile_folder, "pass over it with --exclude {word}, or sign with --bundle alone"},
    {Code::link_leaves_root, "sign it with --bundle, or give a --root that holds the link's target"},
    {Code::shared_sidecar, "pass over one of the names with --exclude, or sign with --bundle alone"},
    {Code::orphans, "remove them with --prune"},
    {Code::dropped_lines, "sign with that key again if its users still need the {}"},
    {Code::format_raised,
     "if that key's users still run 0.1.0, sign again without a tree hash, serial, expiry or Ed25519 key"},
    {Code::bundle_not_written, "deal with those files as their hints say, and sign again"},
    {Code::dropped_note, "to keep it, sign again with --note"},
    {Code::dropped_serial, "to keep it, sign again with --serial"},
    {Code::lowered_serial, "verifiers that have seen the higher one will refuse this; check --serial"},
    {Code::dropped_expiry, "to have one, sign again with --expires"},
    {Code::replaced_raw, "a raw signature does not say whose it is; sidecars have room for several keys"},
    {Code::removed_names, "to keep a bundle's other names, use --add"},
    {Code::nothing_dropped, "check --drop-key against what falcongpu inspect shows"},
    {Code::not_new, "restore it or, if the change is meant, sign without --only-new"},
    {Code::not_vouched_for,
     "a key builds only on its own signatures; verify the files, then sign them once without --add and "
     "--only-new"},
    {Code::no_old_bundle, "check --bundle, or make the first one without --add and --only-new"},
    {Code::old_bundle_rejected,
     "restore the last good bundle; if it has only expired, renew it with --only-new and all the files"},
    {Code::needs_min_serial,
     "give --min-serial with the serial that you last published, from your own records"},
    {Code::not_signed,
     "sign it, or pass over it with --exclude; a bundle needs --bundle, and raw signatures --raw"},
    {Code::no_raw_signature, "sign it with --raw, or pass over it with --exclude"},
    {Code::not_in_bundle, "remove it, pass over it with --exclude, or sign again"},
    {Code::signature_named, "name the signed file, not its signature"},
    {Code::lone_signature, "if it is a signature, its file is missing; otherwise sign it or --exclude it"},
    {Code::left_by_killed_run, "if a killed run left it, signing again removes it; otherwise rename it"},
    {Code::untrusted, "give that key to -p if you trust it"},
    {Code::damaged_signature,
     "fetch it again or sign the file again; a later format needs a later falcongpu"},
    {Code::forged, "do not trust it; fetch it again from its source"},
    {Code::raw_forged, "do not trust it; check -p, and fetch it again from its source"},
    {Code::bundle_forged, "do not trust these files; fetch the bundle again from its source"},
    {Code::shards_not_joined,
     "join the bundles of all the shards with cat; if that was done, do not trust it"},
    {Code::link_followed, "a link is checked by verifying its folder; one that is named is followed"},
    {Code::renamed_operand, "if that is the file you want, add --name {word}"},
    {Code::renamed_by_root, "give --root with the folder that was signed"},
    {Code::renamed, "restore its name, or sign again if the move is meant"},
    {Code::wrong_note, "it may be from another release; check --note"},
    {Code::differs_from_list,
     "do not trust it; fetch it again, or make the list again if the change is yours or it has another kind "
     "of digest"},
    {Code::in_release_differs, "fetch both again, or make it again from Release"},
    {Code::signed_but_absent, "restore it, or sign again if it is meant to be gone"},
    {Code::listed_but_absent, "restore it, or check --root"},
    {Code::orphan, "restore the file, or remove the signature with sign --prune"},
    {Code::too_few_signers, "more keys that still count must sign it, with the same note and serial"},
    {Code::revoked, "do not trust it; fetch a release that another key has signed"},
    {Code::expired, "fetch a newer release, and check this machine's clock"},
    {Code::too_old, "it may be an old release that was put back; fetch the latest one"},
    {Code::too_few_keys, "give more keys to -p, or lower --threshold"},
    {Code::revoked_list_damaged,
     "give one fingerprint on each line, as falcongpu inspect shows it; # starts a comment"},
    {Code::serial_file_damaged, "restore it; removing it would let older releases pass"},
    {Code::serial_file_misplaced,
     "keep it outside the tree, and use it with a bundle, --checksums or one file"},
    {Code::bundle_lies_there, "to verify against it, add --bundle {word}"},
});

static_assert(
    kHints.size() == static_cast<std::size_t>(Code::count) &&
        [] {
          for (std::size_t at = 0; at < kHints.size(); ++at) {
            if (static_cast<std::size_t>(kHints[at].code) != at) return false;
          }
          return true;
        }(),
    "each code has its row, in order");

}  // namespace

std::string hint_for(const Explanation& why) {
  std::string hint(kHints.at(static_cast<std::size_t>(why.code)).text);
  if (const std::size_t at = hint.find("{}"); at != std::string::npos)
    return hint.replace(at, 2, why.subject);
  if (const std::size_t at = hint.find("{word}"); at != std::string::npos)
    return hint.replace(at, 6, shell_word(why.subject));
  return hint;
}

}  // namespace falcongpu::cli
