module samebit/embed

go 1.23

require github.com/yalue/onnxruntime_go v1.38.0
