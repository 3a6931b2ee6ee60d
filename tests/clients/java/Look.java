import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** usage: Look MODEL IMAGE OUTPUT, where the image is 3 by 224 by 224 raw floats. */
public class Look {
  public static void main(String[] arguments) throws Exception {
    byte[] bytes = Files.readAllBytes(Path.of(arguments[1]));
    FloatBuffer pixels = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();

    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession session = environment.createSession(arguments[0]);
        OnnxTensor image = OnnxTensor.createTensor(environment, pixels, new long[] {1, 3, 224, 224});
        OrtSession.Result result = session.run(Map.of(session.getInputNames().iterator().next(), image))) {
      Files.write(Path.of(arguments[2]), ((OnnxTensor) result.get(0)).getByteBuffer().array());
    }
    System.out.println(System.getProperty("os.arch"));
    System.out.print(Files.readString(Path.of("/proc/self/maps")));
  }
}
