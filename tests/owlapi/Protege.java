import java.io.File;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.formats.*;
import org.semanticweb.owlapi.io.FileDocumentSource;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;

/**
 * Does to a file what Protégé does.
 *
 * <pre>
 * check SOURCE                            prints the violations of OWL 2 DL, one a line
 * save SOURCE (SYNTAX TARGET)...          saves it again
 * edit SOURCE ADDITIONS (SYNTAX TARGET)... adds the axioms of another file, then saves
 * </pre>
 */
public class Protege {
  public static void main(String[] arguments) throws Exception {
    OWLOntology ontology = load(arguments[1]);
    switch (arguments[0]) {
      case "check":
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (Object violation : new OWL2DLProfile().checkOntology(ontology).getViolations()) {
          out.println(violation.toString().replaceAll("\\R", " "));
        }
        break;
      case "edit":
        // Naming the syntax stops the other parsers from making something else of a mistyped axiom.
        OWLOntology additions = OWLManager.createOWLOntologyManager().loadOntologyFromOntologyDocument(
            new FileDocumentSource(new File(arguments[2]), new FunctionalSyntaxDocumentFormat()));
        ontology.getOWLOntologyManager().addAxioms(ontology, additions.getAxioms());
        save(ontology, Arrays.copyOfRange(arguments, 3, arguments.length));
        break;
      case "save":
        save(ontology, Arrays.copyOfRange(arguments, 2, arguments.length));
        break;
      default:
        throw new IllegalArgumentException("unknown command " + arguments[0]);
    }
  }

  static OWLOntology load(String path) throws OWLOntologyCreationException {
    OWLOntologyManager manager = OWLManager.createOWLOntologyManager();
    manager.getIRIMappers().add((OWLOntologyIRIMapper) iri -> {
      throw new IllegalStateException(path + " does not open offline: it imports " + iri);
    });
    return manager.loadOntologyFromOntologyDocument(new File(path));
  }

  static void save(OWLOntology ontology, String[] targets) throws Exception {
    OWLOntologyManager manager = ontology.getOWLOntologyManager();
    OWLDocumentFormat loaded = manager.getOntologyFormat(ontology);
    for (int i = 0; i < targets.length; i += 2) {
      PrefixDocumentFormat format = format(targets[i]);
      if (loaded.isPrefixOWLOntologyFormat()) {
        format.copyPrefixesFrom(loaded.asPrefixOWLOntologyFormat());
      }
      manager.setOntologyFormat(ontology, format);
      try (OutputStream out = new FileOutputStream(targets[i + 1])) {
        manager.saveOntology(ontology, format, out);
      }
    }
  }

  static PrefixDocumentFormat format(String syntax) {
    switch (syntax) {
      case "rdfxml": return new RDFXMLDocumentFormat();
      case "turtle": return new TurtleDocumentFormat();
      case "owlxml": return new OWLXMLDocumentFormat();
      case "functional": return new FunctionalSyntaxDocumentFormat();
      case "manchester": return new ManchesterSyntaxDocumentFormat();
      default: throw new IllegalArgumentException("unknown syntax " + syntax);
    }
  }
}
