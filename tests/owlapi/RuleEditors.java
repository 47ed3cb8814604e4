import java.io.File;
import java.io.PrintStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.Callable;
import org.protege.editor.owl.model.OWLModelManager;
import org.protege.editor.owl.model.find.OWLEntityFinder;
import org.protege.editor.owl.ui.clsdescriptioneditor.ManchesterOWLExpressionCheckerFactory;
import org.protege.editor.owl.ui.renderer.OWLEntityQNameRenderer;
import org.protege.editor.owl.ui.renderer.OWLObjectRendererImpl;
import org.semanticweb.HermiT.ReasonerFactory;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.reasoner.OWLReasoner;
import org.swrlapi.core.SWRLAPIOWLOntology;
import org.swrlapi.core.SWRLAPIRule;
import org.swrlapi.factory.SWRLAPIInternalFactory;

/**
 * Opens a file with Protégé's own classes, and tries its rules in the Rules view, the SWRLTab and HermiT.
 *
 * <p>The arguments are the file, and then pairs of an editor ("view" or "tab") and a rule to type into it. Each line of
 * the output holds a step, what it was tried on, and "ok" or the fault, with tabs between them.
 */
public class RuleEditors {
  static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  /**
   * Protégé's own model manager needs its plug-in framework, so this answers the few calls that the Rules view makes on
   * it. Names are rendered as with "View > Render by prefixed name".
   */
  static OWLModelManager model(OWLOntology ontology) {
    OWLEntityQNameRenderer names = new OWLEntityQNameRenderer();
    OWLEntityFinder finder = proxy(OWLEntityFinder.class, (self, method, given) -> ontology.getSignature().stream()
        .filter(entity -> method.getReturnType().isInstance(entity) && names.render(entity).equals(given[0]))
        .findFirst().orElse(null));
    OWLModelManager model = proxy(OWLModelManager.class, (self, method, given) -> {
      switch (method.getName()) {
        case "getActiveOntology": return ontology;
        case "getOntologies": case "getActiveOntologies": return Set.of(ontology);
        case "getOWLOntologyManager": return ontology.getOWLOntologyManager();
        case "getOWLDataFactory": return ontology.getOWLOntologyManager().getOWLDataFactory();
        case "getOWLEntityFinder": return finder;
        case "getOWLEntityRenderer": return names;
        case "getRendering": return names.render((OWLEntity) given[0]);
        case "addListener": case "addOntologyChangeListener": return null;
        default: throw new UnsupportedOperationException(method.getName());
      }
    });
    names.setup(model);
    names.initialise();
    return model;
  }

  static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  public static void main(String[] arguments) throws Exception {
    OWLOntology ontology = OWLManager.createOWLOntologyManager().loadOntologyFromOntologyDocument(new File(arguments[0]));
    OWLModelManager model = model(ontology);
    var renderer = new OWLObjectRendererImpl(model);
    var view = new ManchesterOWLExpressionCheckerFactory(model).getSWRLChecker();
    SWRLAPIOWLOntology tab = SWRLAPIInternalFactory.createSWRLAPIOntology(ontology);

    for (SWRLRule rule : ontology.getAxioms(AxiomType.SWRL_RULE)) {
      report("view", label(rule), () -> same(rule, view.createObject("Rule: " + renderer.render(rule))));
    }
    for (SWRLAPIRule rule : tab.getSWRLRules()) {
      report("tab", rule.getRuleName(), () -> same(rule, parsed(tab, tab.createSWRLRuleRenderer().renderSWRLRule(rule))));
    }
    report("hermit", "the file", () -> classified(ontology));
    for (int i = 1; i < arguments.length; i += 2) {
      String editor = arguments[i], text = arguments[i + 1];
      report("typed in " + editor, text, () -> {
        SWRLRule rule = editor.equals("view") ? view.createObject(text) : parsed(tab, text);
        OWLAxiom plain = model.getOWLDataFactory().getSWRLRule(rule.getBody(), rule.getHead());
        ontology.getOWLOntologyManager().addAxiom(ontology, plain);
        try {
          return classified(ontology);
        } finally {
          ontology.getOWLOntologyManager().removeAxiom(ontology, plain);
        }
      });
    }
    System.exit(0);
  }

  static SWRLRule parsed(SWRLAPIOWLOntology tab, String text) throws Exception {
    return tab.createSWRLParser().parseSWRLRule(text, false, "rule", "").get();
  }

  static String classified(OWLOntology ontology) {
    OWLReasoner reasoner = new ReasonerFactory().createReasoner(ontology);
    return reasoner.isConsistent() ? "ok" : "inconsistent";
  }

  /** Each editor puts variables in a namespace of its own choice. */
  static String same(SWRLRule before, SWRLRule after) {
    return atoms(before).equals(atoms(after)) ? "ok" : "it came back as " + atoms(after);
  }

  static String atoms(SWRLRule rule) {
    StringBuilder text = new StringBuilder();
    for (var side : Arrays.asList(rule.getBody(), rule.getHead())) {
      side.stream().map(atom -> atom.toString().replaceAll("Variable\\(<[^>]*?(\\w+)>\\)", "?$1")).sorted().forEach(text::append);
      text.append(" | ");
    }
    return text.toString();
  }

  static String label(SWRLRule rule) {
    return rule.getAnnotations().stream().filter(note -> note.getProperty().isLabel())
        .map(note -> ((OWLLiteral) note.getValue()).getLiteral()).findFirst().orElse("");
  }

  static void report(String step, String subject, Callable<String> attempt) {
    String outcome;
    try {
      outcome = attempt.call();
    } catch (Exception | StackOverflowError fault) {
      outcome = fault.toString();
    }
    OUT.println(step + "\t" + subject + "\t" + outcome.replaceAll("\\s+", " "));
  }
}
