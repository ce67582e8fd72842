(* The document of printer_bench.cc, through OCaml's Format into a buffer. It makes the direct
   calls, which are faster than format strings. Usage: format_peer RECORDS *)
open Format

(* A box indents from where it opens, so it opens before its key. *)
let bracketed out key opener count item closer =
  pp_open_hvbox out 0;
  if key <> "" then pp_print_string out key;
  pp_print_string out opener;
  pp_print_break out 0 2;
  for index = 0 to count - 1 do
    if index > 0 then (pp_print_string out ","; pp_print_break out 1 2);
    item index
  done;
  pp_print_break out 0 0;
  pp_print_string out closer;
  pp_close_box out ()

let record out id =
  let text = pp_print_string out in
  let number = string_of_int id in
  let axis index = text (string_of_int ((7 * id + 13 * index) mod 512)) in
  let attribute = function
    | 0 -> text {|"dtype": |}; text {|"float32"|}
    | _ -> text {|"fused": |}; text "true" in
  let member = function
    | 0 -> text {|"id": |}; text number
    | 1 -> text {|"name": |}; text ("\"op_" ^ number ^ "\"")
    | 2 -> bracketed out {|"shape": |} "[" (id mod 24 + 1) axis "]"
    | _ -> bracketed out {|"attrs": |} "{" 2 attribute "}" in
  bracketed out "" "{" 4 member "}"

let () =
  let start = Sys.time () in
  let buffer = Buffer.create 65536 in
  let out = formatter_of_buffer buffer in
  pp_set_geometry out ~max_indent:80 ~margin:81;
  bracketed out "" "[" (int_of_string Sys.argv.(1)) (record out) "]";
  pp_print_flush out ();
  let text = Buffer.contents buffer in
  Printf.printf {|{"print": %f, "bytes": %d}|} (1000. *. (Sys.time () -. start)) (String.length text)
