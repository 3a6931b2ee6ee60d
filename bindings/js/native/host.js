// Replaces functions of Emscripten's own library.
addToLibrary({
  // The engine starts a worker for each further CPU, and only these many have been made ready.
  emscripten_num_logical_cores__proxy: "sync",
  emscripten_num_logical_cores: () => Module["threads"],

  // Its Atomics.waitAsync never ends, and so would keep a dropped instance and its memory alive.
  // Without it, threads that have mail for each other post a message.
  // eslint-disable-next-line no-unused-vars -- Emscripten needs the signature's parameter.
  _emscripten_thread_mailbox_await: (thread) => {},
});
