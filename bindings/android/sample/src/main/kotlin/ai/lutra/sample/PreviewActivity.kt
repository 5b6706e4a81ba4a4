package ai.lutra.sample

import android.Manifest
import android.os.Bundle
import android.widget.ImageView
import androidx.activity.ComponentActivity
import androidx.activity.result.contract.ActivityResultContracts.RequestPermission
import androidx.annotation.OptIn
import androidx.camera.core.CameraSelector
import androidx.camera.core.ExperimentalGetImage
import androidx.camera.core.ImageAnalysis
import androidx.camera.core.ImageProxy
import androidx.camera.lifecycle.ProcessCameraProvider
import androidx.core.content.ContextCompat
import java.util.concurrent.Executors

/** Shows the back camera's frames, graded. */
class PreviewActivity : ComponentActivity() {
    private val worker = Executors.newSingleThreadExecutor()
    private val analysis = ImageAnalysis.Builder().build()
    private lateinit var grader: Grader
    private lateinit var view: ImageView

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        grader = Grader(assets.open("dusk.cube").use { it.readBytes() })
        view = ImageView(this).also(::setContentView)
        registerForActivityResult(RequestPermission()) { granted -> if (granted) start() else finish() }
            .launch(Manifest.permission.CAMERA)
    }

    private fun start() {
        analysis.setAnalyzer(worker, ::show)
        val provider = ProcessCameraProvider.getInstance(this)
        provider.addListener(
            { provider.get().bindToLifecycle(this, CameraSelector.DEFAULT_BACK_CAMERA, analysis) },
            ContextCompat.getMainExecutor(this),
        )
    }

    @OptIn(ExperimentalGetImage::class)
    private fun show(proxy: ImageProxy) {
        proxy.use {
            val frame = proxy.image ?: return
            val bitmap = grader.grade(frame, proxy.imageInfo.rotationDegrees)
            view.post { view.setImageBitmap(bitmap) }
        }
    }

    override fun onDestroy() {
        analysis.clearAnalyzer()
        worker.execute(grader::close)
        worker.shutdown()
        super.onDestroy()
    }
}
