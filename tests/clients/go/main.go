// usage: embed MODEL OUTPUT TOKEN...
package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strconv"

	ort "github.com/yalue/onnxruntime_go"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	var tokens []int64
	for _, text := range os.Args[3:] {
		tokens = append(tokens, must(strconv.ParseInt(text, 10, 64)))
	}
	ort.SetSharedLibraryPath(os.Getenv("ONNXRUNTIME_SHARED_LIBRARY_PATH"))
	check(ort.InitializeEnvironment())
	defer ort.DestroyEnvironment()

	names := []string{"input_ids", "attention_mask", "token_type_ids"}
	session := must(ort.NewDynamicAdvancedSession(os.Args[1], names, []string{"last_hidden_state"}, nil))
	defer session.Destroy()

	var inputs []ort.Value
	count := len(tokens)
	for _, row := range [][]int64{tokens, slices.Repeat([]int64{1}, count), make([]int64, count)} {
		inputs = append(inputs, must(ort.NewTensor(ort.NewShape(1, int64(count)), row)))
	}
	outputs := []ort.Value{nil}
	check(session.Run(inputs, outputs))

	var result bytes.Buffer
	check(binary.Write(&result, binary.LittleEndian, outputs[0].(*ort.Tensor[float32]).GetData()))
	check(os.WriteFile(os.Args[2], result.Bytes(), 0o644))
	must(os.Stdout.Write(must(os.ReadFile("/proc/self/maps"))))
}
