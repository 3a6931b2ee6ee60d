import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/** usage: Embed MODEL OUTPUT TOKEN... */
public class Embed {
  public static void main(String[] arguments) throws Exception {
    long[] tokens = Arrays.stream(arguments).skip(2).mapToLong(Long::parseLong).toArray();
    long[] mask = new long[tokens.length];
    Arrays.fill(mask, 1);

    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.addCPU(true);
      options.setIntraOpNumThreads(2);
      try (OrtSession session = environment.createSession(arguments[0], options);
          OnnxTensor ids = OnnxTensor.createTensor(environment, new long[][] {tokens});
          OnnxTensor ones = OnnxTensor.createTensor(environment, new long[][] {mask});
          OnnxTensor zeros = OnnxTensor.createTensor(environment, new long[1][tokens.length]);
          OrtSession.Result result =
              session.run(Map.of("input_ids", ids, "attention_mask", ones, "token_type_ids", zeros))) {
        Files.write(Path.of(arguments[1]), ((OnnxTensor) result.get(0)).getByteBuffer().array());
      }
    }
    System.out.print(Files.readString(Path.of("/proc/self/maps")));
  }
}
