// Replaces functions of Emscripten's own library.
addToLibrary({
  // The engine starts a worker for each further CPU, and only these many have been made ready.
  emscripten_num_logical_cores__proxy: "sync",
  emscripten_num_logical_cores: () => Module["threads"],
});
