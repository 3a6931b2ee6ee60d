import ai.onnxruntime.OnnxMap;
import ai.onnxruntime.OnnxSequence;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** usage: Classify MODEL OUTPUT ROW..., where a row is numbers with commas between them. */
public class Classify {
  public static void main(String[] arguments) throws Exception {
    float[][] rows = new float[arguments.length - 2][];
    for (int row = 0; row < rows.length; row++) {
      String[] fields = arguments[row + 2].split(",");
      rows[row] = new float[fields.length];
      for (int column = 0; column < fields.length; column++) {
        rows[row][column] = Float.parseFloat(fields[column]);
      }
    }

    List<String> lines = new ArrayList<>();
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession session = environment.createSession(Files.readAllBytes(Path.of(arguments[0])));
        OnnxTensor input = OnnxTensor.createTensor(environment, rows);
        OrtSession.Result result = session.run(Map.of(session.getInputNames().iterator().next(), input))) {
      String[] labels = (String[]) result.get(0).getValue();
      for (OnnxValue item : ((OnnxSequence) result.get(1)).getValue()) {
        StringBuilder line = new StringBuilder(labels[lines.size()]);
        ((OnnxMap) item).getValue().forEach((label, score) -> line.append(" " + label + "=" + score));
        lines.add(line.toString());
        item.close();
      }
    }
    Files.write(Path.of(arguments[1]), lines);
    System.out.print(Files.readString(Path.of("/proc/self/maps")));
  }
}
